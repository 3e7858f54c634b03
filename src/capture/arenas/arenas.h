/* Finds the arenas of glibc's malloc in a process, by their content, since they have no symbols. */
#pragma once

#include "capture/arenas/window.h"

/* Start with a zeroed one. Using it again reuses its memory. */
typedef struct {
	VECTOR(uintptr_t) lists; /* The address of the arena_lists of each arena that has a heap. */
	bool are_all;            /* No heap is known whose arena was not found. */
	bool have_fast_bins;
} glibc_arenas;

/* Fills found. The window's address space must have been partitioned. */
void glibc_arenas_find(glibc_arenas *found, memory_window *window);
