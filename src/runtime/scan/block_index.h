/* The live blocks in address order, and the way from any address inside one to the block. */
#pragma once

#include "capture/space/address_space.h"
#include "runtime/core/runtime.h"

typedef struct {
	/* The slack is what the allocator gave beyond the request, which a program may use too. */
	uint64_t address : 48, slack_words : 16;
	uint32_t size_bytes; /* UINT32_MAX if it does not fit; see indexed_bytes(). */
	uint32_t mark;       /* For mark.h; at first 0. */
} indexed_block;

/* A granule is 64 words of the address space. */
typedef struct {
	uint64_t starts; /* A bit for each word at which a block starts. */
	uint64_t first;  /* The number of the last block that starts before it; 0 if not known. */
} granule;

enum {
	GRANULE_SHIFT = 9,
	INDEX_LEAF_SHIFT = 26,
	INDEX_BYTES_PER_BLOCK = 24 /* With the queue of mark.h, and granules for small blocks. */
};

typedef struct {
	indexed_block *blocks; /* Numbered from 1. Block 0 holds no address. */
	uint32_t count;
	granule **leaves;
	VECTOR(uint32_t) large; /* Blocks that are too long to note in each of their granules. */
} block_index;

/* Indexes the shadow's blocks, which must not change. Returns false if memory ran out. */
bool block_index_build(block_index *index, const address_space *space);

/* Returns memory for a large table that is used at random, or NULL. */
void *block_index_take(size_t size_bytes);

/* Return a block's bucket, and its size as requested. */
uint32_t indexed_bucket(const indexed_block *block);
uint64_t indexed_long_bytes(const indexed_block *block);

static inline uint64_t indexed_bytes(const indexed_block *block)
{
	return LIKELY(block->size_bytes < UINT32_MAX) ? block->size_bytes
						      : indexed_long_bytes(block);
}

/* Whether a pointer with this value refers to the block. Only its start refers to an empty one. */
static inline bool indexed_holds(const indexed_block *block, uintptr_t address)
{
	return address - block->address < indexed_bytes(block) || address == block->address;
}

/* Returns the end of the whole words that the program may have stored in the block. */
static inline uintptr_t indexed_end(const indexed_block *block)
{
	return block->address +
	       (indexed_bytes(block) / sizeof(uintptr_t) + block->slack_words) * sizeof(uintptr_t);
}

/* A lookup has these two steps, so that a caller can prefetch between them. NULL means no block. */
static inline const granule *block_index_granule(const block_index *index, uintptr_t address)
{
	const granule *leaf = index->leaves[(address & ADDRESS_MASK) >> INDEX_LEAF_SHIFT];
	return leaf ? &leaf[address % (1 << INDEX_LEAF_SHIFT) >> GRANULE_SHIFT] : NULL;
}

uint32_t block_index_find_large(const block_index *index, uintptr_t address);

/* Returns the only block that may hold the address, or 0. */
static inline uint32_t block_index_candidate(const block_index *index, const granule *place,
					     uintptr_t address)
{
	uint64_t earlier = place->starts << (63 - address / sizeof(uintptr_t) % 64);
	return place->starts || place->first ? place->first + __builtin_popcountl(earlier)
					     : block_index_find_large(index, address);
}

/* Returns the first block whose words end after address, or 1 more than the count. */
uint32_t block_index_after(const block_index *index, uintptr_t address);
