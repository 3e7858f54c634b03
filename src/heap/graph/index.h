/*
 * The way from any address to the block that holds it. A hash table has the zones in which blocks
 * begin or end, and a zone with many blocks has the first one of each of its granules.
 */
#pragma once

#include "heap/graph/state.h"

/* Call it once the blocks are sorted. It may set has_no_room. */
void index_build(heap_graph *graph);
