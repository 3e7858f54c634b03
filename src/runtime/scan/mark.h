/*
 * Marks each block with what it is reached from. The search is breadth first from all the roots at
 * once, so a block gets the mark of its nearest root, and of equally near ones the first.
 */
#pragma once

#include "runtime/scan/block_index.h"

/* A mark with this bit is of a lost block, and its other bits are the leading block's bucket. */
#define MARK_LOST (UINT32_C(1) << 31)

enum {
	MARK_BATCH = 64
};

typedef struct {
	block_index index;
	int pagemap;
	uint32_t *queue; /* Each block is put in it once, when it is marked. */
	uint32_t queued_count, done_count;
	bool takes_lost; /* The search is now for the blocks of one lost structure. */
	/* Pointers are looked up some at a time, so that their cache misses overlap. */
	struct {
		uintptr_t address;
		const granule *place;
		uint32_t mark, number;
	} batch[MARK_BATCH];
	size_t batch_count;
} marker;

/* Indexes the blocks. Returns false if memory ran out. */
bool mark_start(marker *marks, const address_space *space);

/* Returns the block that a word refers to, unless there is none or it is marked. */
indexed_block *mark_find_unmarked(const marker *marks, uintptr_t word);

/* Gives such a block a mark, which is neither 0 nor has MARK_LOST. */
void mark_root(marker *marks, indexed_block *block, uint32_t mark);

/* Passes the marks of those blocks on to all that they reach. */
void mark_spread(marker *marks);

/* Marks the blocks that are left as lost. */
void mark_lost(marker *marks);
