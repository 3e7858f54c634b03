/* Finds which file the loader has put at an address. It takes no lock and allocates nothing. */
#pragma once

#include "runtime/core/runtime.h"

#include <link.h>

typedef struct {
	const struct link_map *map;
	uintptr_t start, end;
	const void *frame_index; /* Its .eh_frame_hdr, or NULL. */
} loaded_file;

/* Returns false if no file is there. Before glibc 2.35 it misses those that dlmopen has loaded. */
bool loaded_file_find(uintptr_t address, loaded_file *found);

/* Returns the file's program headers. *count may be 0. */
const ElfW(Phdr) * loaded_file_segments(const loaded_file *file, size_t *count);

/* Returns the protection of the file's code, as for mprotect. */
int loaded_file_code_protection(const loaded_file *file);
