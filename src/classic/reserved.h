/*
 * Computes the reserved columns of the classic commands, such as total and mustbezero, whose values
 * do not come from a policy's rules. dmprof-policy(5) lists them.
 */
#pragma once

#include "run/parse/dump.h"

/* One dump's resident bytes under one classic policy. */
typedef struct {
	const dump *dump;
	/* Sums of the rows whose components are named tc-*, mmap-* and otherwise. */
	int64_t malloc_log_bytes, mmap_log_bytes, other_log_bytes;
	int64_t allocator_bytes; /* mmap-tcmalloc */
	int64_t profiler_bytes;  /* mmap-profiler and mmap-type-profiler */
	bool has_unhooked;       /* Rules were given the dump's unhooked pieces. */
} reserved_inputs;

/* Whether a classic policy gives this name to the allocator's regions or the profiler's. */
bool reserved_names_regions(const char *component);

/* Adds to inputs the bytes that rows of STACKTRACES gave to one component. */
void reserved_count_rows(reserved_inputs *inputs, const char *component, int64_t size_bytes);

/* Computes the reserved column of this name. Returns false if its value comes from the rules. */
bool reserved_bytes(const reserved_inputs *inputs, const char *name, int64_t *size_bytes);

/* Returns the unit, in seconds, of a time column such as "minute", or 0 for any other name. */
unsigned reserved_time_unit(const char *name);
