#include "runtime/stack_tree.h"

#include "capture/dump_text.h"
#include "format/format.h"

/* Kept for tags below NODE_CUT, so that bytes still count when the tree is full. */
enum {
	RESERVED_NODES = 1 << 16
};

table stack_nodes, sites;

bool stack_tree_start(void)
{
	if (table_add(&stack_nodes, sizeof(stack_node)) != NODE_ROOT ||
	    node_add(NODE_ROOT, MADE_UP_FRAME(MADE_UP_CUT)) != NODE_CUT)
		return false;
	while (table_last(&sites) < FORMAT_BUCKET_PROFILER)
		if (!table_add(&sites, sizeof(site)))
			return false;
	return true;
}

bool stack_tree_is_full(void)
{
	return table_last(&stack_nodes) >= TABLE_LIMIT - RESERVED_NODES;
}

uint32_t node_add(uint32_t parent, uint64_t address)
{
	if (stack_tree_is_full() && !(parent == NODE_CUT && ((site_tag){ .bits = address }).is_tag))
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

uint32_t site_add(uint32_t node, uint32_t holder, site_tag tag)
{
	uint32_t added = table_add(&sites, sizeof(site)), number = 0;
	if (!added)
		return 0;
	site_at(added)->tag = tag;
	STORE(site_at(added)->node, node);
	return atomic_compare_exchange_strong(&node_at(holder)->site, &number, added) ? added
										      : number;
}

void site_count_replace(site_count *count, uint64_t key, uint32_t number)
{
	/* Emptied first, so that a dump meanwhile counts too few rather than twice. */
	uint32_t old = LOAD(count->site), blocks = LOAD(count->blocks);
	uint64_t bytes = LOAD(count->bytes);
	STORE(count->blocks, 0);
	STORE(count->bytes, 0);
	STORE(count->site, number);
	count->key = key;
	if (blocks) {
		site_at(old)->blocks += blocks;
		site_at(old)->bytes += bytes;
	}
}

void site_count_add(site_count counts[SITE_COUNTS], uint32_t number, uint64_t size_bytes)
{
	site_count *count = site_count_at(counts, number);
	if (!site_count_serves(count, number))
		site_count_replace(count, number, number);
	site_count_bump(count, size_bytes);
}
