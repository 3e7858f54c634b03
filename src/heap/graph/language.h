/*
 * A language tells the engine what it knows of an image: blocks, types, roots and edges. Whatever
 * no language knows is searched conservatively. The engine calls these in the order in which they
 * stand, each for every language before the next. Any but open may be NULL.
 */
#pragma once

#include "heap/graph/search.h"

typedef struct {
	/*
	 * Returns its state, or NULL if the process does not use the language. If it does but
	 * cannot be read, this says why with graph_add_trouble().
	 */
	void *(*open)(heap_graph *graph);

	/* Adds the arenas and the blocks of its own allocator. No block can be looked up yet. */
	void (*add_blocks)(void *state);

	/* Sets the types and the flags of the blocks that it knows. */
	void (*type_blocks)(void *state);

	/*
	 * Gives the roots that come before the native ones, which are variables, stacks and
	 * registers. It calls search_spread() after each group that is to win over the later ones.
	 */
	void (*search_first)(void *state);

	/* Gives roots for the blocks that the native roots did not reach. The rest are lost. */
	void (*search_last)(void *state);

	/*
	 * search_spread() calls this once for each block that is reached. It gives the block's
	 * edges to search_edge() and returns true, or returns false to leave the block to the next
	 * language and at last to search_words().
	 */
	bool (*follow)(void *state, block_id block);

	void (*close)(void *state);
} heap_language;
