/*
 * Every stack that has been seen, as a tree in which each node is a frame and its parent is the
 * caller. The number of the innermost node identifies a stack. Any thread may use it without a
 * lock.
 */
#pragma once

#include "runtime/core/table.h"

enum {
	NODE_ROOT = 1, /* The empty stack. */
	NODE_CUT = 2   /* The stack [cut], which stands in for any that there is no room for. */
};

/* Marks a node's address as a bucket's tag rather than a frame; see runtime/track/buckets.h. */
#define NODE_IS_TAG (UINT64_C(1) << 63)

typedef struct {
	uint64_t address;
	uint32_t parent;
	/* A node's children form a binary tree of their own, on the bits of their addresses' hash.
	 */
	_Atomic uint32_t child, siblings[2];
	_Atomic uint32_t bucket; /* The bucket that hangs on this node, or 0. */
} stack_node;

extern INTERNAL table stack_nodes;

/* Adds the two fixed nodes. Returns false if memory ran out. */
bool stack_tree_start(void);

/* Whether the tree has reached its limit, so that new stacks become NODE_CUT. */
bool stack_tree_is_full(void);

/* Whether it is three quarters full. The rest is for short stacks, so that they still get names. */
static inline bool stack_tree_is_crowded(void)
{
	return table_last(&stack_nodes) >= TABLE_LIMIT / 4 * 3;
}

static inline stack_node *node_at(uint32_t number)
{
	return table_at(&stack_nodes, number, sizeof(stack_node));
}

/* The slow path of node_child(). */
uint32_t node_add(uint32_t parent, uint64_t address);

static inline uint64_t node_hash(uint64_t address)
{
	return address * UINT64_C(0x9e3779b97f4a7c15);
}

/* Returns parent's child for an address, which it adds if need be; or NODE_CUT if it cannot. */
static ALWAYS_INLINE uint32_t node_child(uint32_t parent, uint64_t address)
{
	uint32_t number = LOAD(node_at(parent)->child);
	for (uint64_t hash = node_hash(address); LIKELY(number); hash <<= 1) {
		stack_node *node = node_at(number);
		if (node->address == address)
			return number;
		number = LOAD(node->siblings[hash >> 63]);
	}
	return node_add(parent, address);
}
