/*
 * Finds the roots: registers, stacks above their pointers, and all other memory that is neither the
 * allocator's nor the runtime's. It runs in the forked copy of the program.
 */
#pragma once

#include "runtime/scan/holder.h"
#include "runtime/scan/mark.h"
#include "runtime/scan/pause.h"
#include "runtime/scan/unforked.h"

typedef struct {
	marker marks;
	VECTOR(block_holder) holders; /* A block's mark, less 1, is an index into them. */
} reachability;

/* Marks the blocks that can be reached from a root. Returns false if memory ran out. */
bool roots_mark(reachability *found, const address_space *space, const pause_state *pause,
		const unforked_roots *unforked, bool is_at_exit);
