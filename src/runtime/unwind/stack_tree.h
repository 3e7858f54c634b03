/*
 * Every stack that has been seen, as a tree in which each node is a frame and its parent is the
 * caller. The number of the innermost node identifies a stack. Any thread may use it without a
 * lock.
 */
#pragma once

#include "runtime/core/table.h"

enum {
	NODE_REFUSED = 0, /* No stack. It is also every child of its own; see short_stack.h. */
	NODE_ROOT = 1,    /* The empty stack. */
	NODE_CUT = 2      /* The stack [cut], which stands in for any that there is no room for. */
};

/* Marks a node's address as a bucket's tag rather than a frame; see runtime/track/buckets.h. */
#define NODE_IS_TAG (UINT64_C(1) << 63)

typedef struct {
	uint64_t address;
	uint32_t parent;
	/*
	 * A node's children form a binary tree of their own, on the bits of their addresses' hash.
	 */
	_Atomic uint32_t child, siblings[2];
	_Atomic uint32_t bucket; /* The bucket that hangs on this node, or 0. */
} stack_node;

extern INTERNAL table stack_nodes;

enum {
	SHORT_DEPTH_LIMIT = 16
};

/* What the tree still takes, as runtime/dump/bound.h decides. It always takes tags and threads. */
typedef struct {
	/* Unless it is 0, new stacks are refused, and short ones of this many frames stand in. */
	_Atomic uint8_t short_depth;
	atomic_bool is_closed;      /* New short stacks are refused too. */
	atomic_bool has_refused;    /* Some stack was. */
	_Atomic uint32_t review_at; /* With this many nodes, the decision must be made again. */
} stack_tree_limits;

extern INTERNAL stack_tree_limits stack_tree;

/* Adds the two fixed nodes. Returns false if memory ran out. */
bool stack_tree_start(void);

/* Returns how many more nodes the tree can hold. With none, new stacks become NODE_CUT. */
uint32_t stack_tree_spare_nodes(void);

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

/*
 * Like node_child(), but neither gives NODE_REFUSED. The first is for frames whose number is
 * limited. The second is for a stack that is short already, and gives NODE_CUT if the tree is
 * closed.
 */
uint32_t node_child_anyway(uint32_t parent, uint64_t address);
uint32_t node_child_of_short(uint32_t parent, uint64_t address);

/*
 * Returns parent's child for an address, which it adds if need be. Returns NODE_REFUSED if the tree
 * takes no new stacks for now, and NODE_CUT if it is full or memory ran out.
 */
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
