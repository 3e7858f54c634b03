#include "runtime/unwind/stack_tree.h"

#include "capture/write/dump_text.h"

/* Kept for tags below NODE_CUT, so that bytes still count when the tree is full. */
enum {
	RESERVED_NODES = 1 << 16
};

table stack_nodes;
TABLE_ROOT(stack_nodes);
stack_tree_limits stack_tree;
TABLE_ROOT(stack_tree);

bool stack_tree_start(void)
{
	return table_add(&stack_nodes, sizeof(stack_node)) == NODE_ROOT &&
	       node_add(NODE_ROOT, MADE_UP_FRAME(MADE_UP_CUT)) == NODE_CUT;
}

uint32_t stack_tree_spare_nodes(void)
{
	uint32_t limit = TABLE_LIMIT - RESERVED_NODES;
	return limit - smaller(table_last(&stack_nodes), limit);
}

static uint32_t link_node(uint32_t parent, uint64_t address)
{
	if (!stack_tree_spare_nodes() && !(parent == NODE_CUT && address & NODE_IS_TAG))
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

uint32_t node_add(uint32_t parent, uint64_t address)
{
	if (UNLIKELY(parent == NODE_REFUSED))
		return NODE_REFUSED;
	bool is_thread = address >= MADE_UP_FRAME(MADE_UP_THREADS) &&
			 address < MADE_UP_FRAME(MADE_UP_SCRIPTS);
	if (LIKELY(!LOAD(stack_tree.short_depth)) || address & NODE_IS_TAG || is_thread)
		return link_node(parent, address);
	STORE(stack_tree.has_refused, true);
	return NODE_REFUSED;
}

uint32_t node_child_anyway(uint32_t parent, uint64_t address)
{
	return node_child(parent, address) ?: link_node(parent, address);
}

uint32_t node_child_of_short(uint32_t parent, uint64_t address)
{
	if (LOAD(stack_tree.is_closed))
		return node_child(parent, address) ?: NODE_CUT;
	return node_child_anyway(parent, address);
}
