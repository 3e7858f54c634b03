/* What shadow.c and shadow_walk.c both know of the table. */
#pragma once

#include "runtime/track/shadow.h"

enum {
	LEAF_CELLS = 1 << SHADOW_LEAF_BITS,
	BRANCH_LEAVES = 1 << SHADOW_BRANCH_BITS,
	PLANE_BRANCHES = 1 << (SHADOW_ROOT_BITS - 1),
	COARSE_BRANCHES = PLANE_BRANCHES * 16 * 2 / SHADOW_LARGE_BYTES,
	ALL_BRANCHES = 2 * PLANE_BRANCHES + COARSE_BRANCHES,
	SIZE_HAS_MORE = 2,
};

/* Reads the bucket and size from a coarse cell that holds head. False if it has just changed. */
bool shadow_read_large(shadow_cell *cell, uint64_t index, uint32_t head, live_block *block);
