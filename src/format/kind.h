/* The kinds of memory in the ledger, and their names in files and reports. */
#pragma once

typedef enum {
	KIND_HEAP,
	KIND_HEAP_SLACK,
	KIND_HEAP_FREE,
	KIND_HEAP_OTHER,
	KIND_MMAP,
	KIND_FILE,
	KIND_BINARY,
	KIND_STACK,
	KIND_PROFILER,
	KIND_UNKNOWN,
	KIND_COUNT,
} memory_kind;

static inline const char *kind_name(memory_kind kind)
{
	static const char *const names[KIND_COUNT] = {
		"heap", "heap-slack", "heap-free", "heap-other", "mmap",
		"file", "binary",     "stack",     "profiler",   "unknown",
	};
	return names[kind];
}
