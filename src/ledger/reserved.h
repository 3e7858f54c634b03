/* The components that the classic commands compute. dmprof-policy(5) lists them. */
#pragma once

#include "run/dump.h"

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

/* Counts the bytes that rows of STACKTRACES gave a component. */
void reserved_count_rows(reserved_inputs *inputs, const char *component, int64_t size_bytes);

/* Returns false if name's value is whatever the rules gave it. */
bool reserved_bytes(const reserved_inputs *inputs, const char *name, int64_t *size_bytes);

/* How many seconds the unit of this name has, or 0 if it is not a time. */
unsigned reserved_time_unit(const char *name);
