#include "runtime/unwind/stack_tree.h"

#include "capture/write/dump_text.h"

/* Kept for tags below NODE_CUT, so that bytes still count when the tree is full. */
enum {
	RESERVED_NODES = 1 << 16
};

table stack_nodes;
TABLE_ROOT(stack_nodes);

bool stack_tree_start(void)
{
	return table_add(&stack_nodes, sizeof(stack_node)) == NODE_ROOT &&
	       node_add(NODE_ROOT, MADE_UP_FRAME(MADE_UP_CUT)) == NODE_CUT;
}

bool stack_tree_is_full(void)
{
	return table_last(&stack_nodes) >= TABLE_LIMIT - RESERVED_NODES;
}

uint32_t node_add(uint32_t parent, uint64_t address)
{
	if (stack_tree_is_full() && !(parent == NODE_CUT && address & NODE_IS_TAG))
		return NODE_CUT;
	uint32_t added = table_add(&stack_nodes, sizeof(stack_node));
	if (!added)
		return NODE_CUT;
	node_at(added)->address = address;
	node_at(added)->parent = parent;

	_Atomic uint32_t *link = &node_at(parent)->child;
	for (uint64_t hash = node_hash(address);; hash <<= 1) {
		uint32_t number = LOAD(*link);
		if (!number && atomic_compare_exchange_strong(link, &number, added))
			return added;
		if (node_at(number)->address == address)
			return number;
		link = &node_at(number)->siblings[hash >> 63];
	}
}
