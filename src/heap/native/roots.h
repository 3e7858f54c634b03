/* The roots that any program has, and the blocks that no root reaches. */
#pragma once

#include "heap/graph/state.h"

/*
 * Searches from the modules' variables, the threads' variables, stacks and registers, and all other
 * memory that is outside the arenas. skipped is of address_range, in order: dmprof's own memory.
 */
void roots_search(heap_graph *graph, const GArray *skipped);

/* Gives a holder to each block that has none: [lost] if that is certain, or [undetermined]. */
void roots_name_unreached(heap_graph *graph, bool are_lost);
