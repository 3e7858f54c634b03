/*
 * A language tells the engine what it knows of an image: blocks, types, roots and edges. Whatever
 * no language knows is searched conservatively. The engine calls these in the order in which they
 * stand, each for every language before the next. Any but open may be NULL.
 */
#pragma once

#include "heap/graph/search.h"

/* The groups of native roots, in the order in which they are searched. */
typedef enum {
	ROOTS_OF_MODULES,
	ROOTS_OF_THREADS,
	ROOTS_OF_STACKS,
} root_group;

/* How a block is used. */
typedef struct {
	/* What is compared with other blocks of its type. If it is empty, nothing is. */
	address_range content;
	unsigned character_bytes; /* If the content is a string. */
	uint64_t unused_bytes;    /* The capacity of the block's container that holds no element. */
} block_use;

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

	/* Gives the native roots that it knows by type, before their group is read word by word. */
	void (*search_group)(void *state, root_group group);

	/* Gives roots for the blocks that the native roots did not reach. The rest are lost. */
	void (*search_last)(void *state);

	/*
	 * search_spread() calls this once for each block that is reached. It gives the block's
	 * edges to search_edge() and returns true, or returns false to leave the block to the next
	 * language and at last to search_words().
	 */
	bool (*follow)(void *state, block_id block);

	/* Adds its last types and its remarks, once every block has a path. */
	void (*finish)(void *state);

	/* Returns false to leave a block to the next language. At last, all of it is content. */
	bool (*measure)(void *state, block_id block, block_use *use);

	void (*close)(void *state);
} heap_language;
