/* Finds the blocks of glibc's malloc in an image, by stepping from chunk to chunk. */
#pragma once

#include "heap/graph/state.h"

/*
 * Adds the chunks that are in use, and glibc's heaps as arenas. Where a heap is damaged, it goes on
 * from the next place at which the chunks make sense, and says so. Returns the addresses of the
 * arena_lists, which the caller frees.
 */
GArray *chunks_add(heap_graph *graph);

/* Marks the chunks in fast bins and in tcaches as free, since their headers call them used. */
void chunks_mark_cached(heap_graph *graph, const GArray *arenas);
