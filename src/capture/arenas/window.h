/*
 * Reads a process's memory through a copy of one page, so that neighbouring reads cost one system
 * call. It reads no page that is not in RAM, and no more pages than its budget allows.
 */
#pragma once

#include "capture/space/address_space.h"

/* The caller sets the first three. The space's memory reader must be open. */
typedef struct {
	address_space *space;
	bool (*may_read)(uint64_t reads_so_far); /* Its first refusal is final. */
	uint64_t read_limit;                     /* A lower limit, which may be raised again. */
	uint64_t reads;
	bool has_stopped;
	uintptr_t start; /* The address of the page that was copied, or 0. */
} memory_window;

/* Returns false if any of the bytes cannot be read. They may be as old as the last call. */
bool window_read(memory_window *window, uintptr_t address, void *copy, size_t size_bytes);

/* The same, for bytes that must come from the process now. */
bool window_read_afresh(memory_window *window, uintptr_t address, void *copy, size_t size_bytes);
