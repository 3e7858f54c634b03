/*
 * What stands in for a new stack that the tree has refused: its innermost frames, which have the
 * owner, and the innermost frame of the user's own code. [cut] marks what is left out.
 */
#pragma once

#include "runtime/unwind/stack_tree.h"

/* It starts out zeroed. */
typedef struct {
	uint64_t frames[SHORT_DEPTH_LIMIT + 3];
	size_t count, depth;
	bool has_own, has_gap;
} short_stack;

/* Offers the next frame, going outwards. Returns false once no further one is wanted. */
bool short_stack_add(short_stack *stack, uint64_t address, bool is_own);

/* Returns the stack's node under root. A closed tree gives what it has of it, under NODE_CUT. */
uint32_t short_stack_intern(const short_stack *stack, uint32_t root);
