/*
 * Recognizes the mappings of a garbage-collected heap by their stacks. All of a program's code
 * shares such a heap, so the function that happened to make it grow is not its owner.
 */
#pragma once

#include "symbols/symbols.h"

typedef struct {
	const char *name; /* Stands in for a function's name, as in "[V8 heap]". */
	const char *tool; /* What shows the objects inside it. */
} collected_heap;

/* Takes the stack of an mmap call, as indexes into frames. Returns NULL if it maps no such heap. */
const collected_heap *collected_heap_find(const symbol *frames, const uint32_t *stack,
					  uint32_t depth);

/* Returns the heap that a runtime has given a mapping's name to, as in "[anon:v8]"; or NULL. */
const collected_heap *collected_heap_of_mapping(const char *mapped_path);

/*
 * Returns the heap of the runtime that a process with this mapping runs, or NULL if the mapping
 * gives no runtime away. It needs no stack, and so works after an attach and in a snapshot.
 */
const collected_heap *collected_heap_of_process(const char *mapped_path, uint64_t mapped_start);
