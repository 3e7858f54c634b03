/* Reads the blocks of a recording, with their buckets, from the runtime's table in an image. */
#pragma once

#include "heap/graph/state.h"

/*
 * branches is the address of the table's root, and a cell stands for 2 to the power of shift bytes.
 */
void shadow_add_blocks(heap_graph *graph, uint64_t branches, unsigned shift);
