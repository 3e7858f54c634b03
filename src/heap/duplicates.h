/* Finds the blocks whose contents equal an earlier block's, by a 64-bit hash of each. */
#pragma once

#include "heap/graph/state.h"

typedef struct duplicates duplicates;

/* Receives the tag of a block that is a duplicate, and the block's size. */
typedef void duplicate_counter(void *data, uint32_t tag, uint64_t size_bytes);

/* With takes_samples, the most copied strings become remarks of the graph. */
duplicates *duplicates_new(heap_graph *graph, bool takes_samples, duplicate_counter *count,
			   void *data);

/* Compares a block with the earlier ones of its type. It may be counted during a later call. */
void duplicates_add(duplicates *finder, block_id block, address_range content, uint32_t tag);

/* Counts the last blocks, and frees the finder. */
void duplicates_finish(duplicates *finder);
