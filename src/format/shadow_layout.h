/*
 * The sizes in the runtime's table of live blocks, which runtime/track/shadow.h describes. The
 * command reads that table from a copy of the process, so any change to it needs a new
 * SHADOW_VERSION.
 */
#pragma once

#include <stdint.h>

enum {
	SHADOW_VERSION = 2,
	SHADOW_ADDRESS_BITS = 48,
	SHADOW_LEAF_BITS = 18,
	SHADOW_BRANCH_BITS = 12,
	SHADOW_ROOT_BITS = 15,
	SHADOW_PAGE_CELLS = 1024,
	SHADOW_LARGE_BYTES = 1024,
	SIZE_FOLLOWS = 63,
	SIZE_HAS_MORE = 2,

	LEAF_CELLS = 1 << SHADOW_LEAF_BITS,
	BRANCH_LEAVES = 1 << SHADOW_BRANCH_BITS,
	PLANE_BRANCHES = 1 << (SHADOW_ROOT_BITS - 1),
	COARSE_BRANCHES = PLANE_BRANCHES * 16 * 2 / SHADOW_LARGE_BYTES,
	ALL_BRANCHES = 2 * PLANE_BRANCHES + COARSE_BRANCHES,
	SHADOW_LEAF_BYTES = 64, /* A leaf begins with the address of its cells. */
};

/* The indexes at which the second plane and the coarse plane begin. */
#define SHADOW_SECOND_PLANE (SHADOW_COARSE_PLANE / 2)
#define SHADOW_COARSE_PLANE                                                                        \
	(UINT64_C(1) << (SHADOW_ROOT_BITS + SHADOW_BRANCH_BITS + SHADOW_LEAF_BITS))

/* Returns the address of a block outside the coarse plane. A cell stands for 1 << shift bytes. */
static inline uint64_t shadow_address(uint64_t index, uint32_t head, unsigned shift)
{
	uint64_t bits = (index << 2 | (head & 2)) << (shift - 2);
	return bits % (UINT64_C(1) << SHADOW_ADDRESS_BITS) | (bits >> SHADOW_ADDRESS_BITS & 1) << 3;
}
