/*
 * Lays the live blocks over an address space's resident pages, to find each bucket's resident bytes
 * and its share of the slack: the rest of the pages that its blocks sit on.
 */
#pragma once

#include "capture/write/dump_text.h"
#include "runtime/track/shadow.h"

/* At first one block of a pool; after merging by bucket, a row of the dump's POOLS section. */
typedef struct {
	uintptr_t start, end;
	uint64_t virtual_bytes, resident_bytes, blocks;
	uint32_t bucket;
	uint32_t parent; /* The block of another pool that it lies in, counted from 1; or 0. */
	memory_kind
		kind; /* The kind of the memory that it was carved from; KIND_COUNT if unknown. */
} pool_row;

/* Start with a zeroed one. Using it again for the next dump reuses its memory. */
typedef struct {
	VECTOR(bucket_row) rows;
	VECTOR(pool_row) pools;
	VECTOR(double) variances; /* When sampling, the variance of each row's virtual bytes. */
	uint64_t
		empty_pool_bytes; /* Resident in an interpreter's arenas, on pages with no block. */
} block_accounting;

/*
 * Fills result with a row for each bucket that has live blocks or mappings, and marks in the pieces
 * of space the pages that blocks take. batch is scratch space. Sets space->ran_out if memory ran
 * out.
 */
void account_for_blocks(block_accounting *result, address_space *space, shadow_batch *batch);

/*
 * Fills result->pools, and moves those bytes out of the rows and pieces that they were carved from.
 * Call it after account_for_blocks() has succeeded.
 */
void account_for_pools(block_accounting *result, address_space *space, shadow_batch *batch);
