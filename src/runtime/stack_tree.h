/*
 * Every stack seen, as a tree in which a frame links to its caller, and the sites that hang on it.
 * A site is a stack with a tag, and its number is the bucket in a dump. Neither takes a lock.
 */
#pragma once

#include "runtime/table.h"

enum {
	NODE_ROOT = 1,
	NODE_CUT = 2
};

typedef struct {
	uint64_t address;
	uint32_t parent;
	/* A node's callees form a binary tree of their own, on the bits of their addresses' hash.
	 */
	_Atomic uint32_t child, siblings[2];
	_Atomic uint32_t site;
	uint32_t number_on_disk; /* The dumper's. */
} stack_node;

typedef enum {
	SITE_MALLOC,
	SITE_MMAP,
	SITE_POOL
} site_type;

/* What tells apart the sites of one stack. Zero is an exactly recorded block in no span. */
typedef union {
	struct {
		uint64_t context : 24, pool : 24, rate : 8, type : 7, is_tag : 1;
	};
	uint64_t bits;
} site_tag;

typedef struct {
	_Atomic uint32_t node;
	uint32_t row; /* The dumper's, as are the fields from is_listed on. */
	site_tag tag;
	/* Ever allocated, less what threads still hold in their site_counts. Sampled sites count in
	 * units of 1 / WEIGHT_ONE. */
	_Atomic uint64_t blocks, bytes;
	bool is_listed, is_on_disk, is_named, has_changed;
	uint32_t held_blocks;
	uint64_t held_bytes, dumped_blocks, dumped_bytes;
} site;

/* A site that a thread used lately, and its own counts for it, so that threads share no cache line.
 */
typedef struct {
	uint64_t key;
	_Atomic uint32_t site, blocks;
	_Atomic uint64_t bytes;
} site_count;

enum {
	SITE_COUNTS = 1024
};

extern INTERNAL table stack_nodes, sites;

/* False without memory. */
bool stack_tree_start(void);

/* Whether stacks were lost to the limit on their number. */
bool stack_tree_is_full(void);

static inline stack_node *node_at(uint32_t number)
{
	return table_at(&stack_nodes, number, sizeof(stack_node));
}

static inline site *site_at(uint32_t number)
{
	return table_at(&sites, number, sizeof(site));
}

uint32_t node_add(uint32_t parent, uint64_t address);

static inline uint64_t node_hash(uint64_t address)
{
	return address * UINT64_C(0x9e3779b97f4a7c15);
}

/* The node for a call from parent. NODE_CUT if there is no room for it. */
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

uint32_t site_add(uint32_t node, uint32_t holder, site_tag tag);

/* 0 without memory. A tagged site hangs on a node of its own below the stack. */
static ALWAYS_INLINE uint32_t site_of(uint32_t node, site_tag tag)
{
	uint32_t holder = node;
	if (tag.bits) {
		tag.is_tag = 1;
		holder = node_child(node, tag.bits);
		if (UNLIKELY(holder == NODE_CUT))
			holder = node_child(node = NODE_CUT, tag.bits);
		if (UNLIKELY(holder == NODE_CUT))
			return 0;
	}
	return LOAD(node_at(holder)->site) ?: site_add(node, holder, tag);
}

/* The key's entry, or else the one of its two places that it should take. */
static inline site_count *site_count_at(site_count counts[SITE_COUNTS], uint64_t key)
{
	site_count *first = &counts[key % SITE_COUNTS];
	if (LIKELY(first->key == key))
		return first;
	site_count *second = &counts[(key >> 32) % SITE_COUNTS];
	return second->key == key || LOAD(second->blocks) < LOAD(first->blocks) ? second : first;
}

/* Whether an entry is the key's, and has room for another block. */
static inline bool site_count_serves(const site_count *count, uint64_t key)
{
	return count->key == key && LOAD(count->blocks) < UINT16_MAX;
}

void site_count_replace(site_count *count, uint64_t key, uint32_t number);

static inline void site_count_bump(site_count *count, uint64_t size_bytes)
{
	BUMP(count->blocks, 1);
	BUMP(count->bytes, size_bytes);
}

/* All of that, for a site that is already known. */
void site_count_add(site_count counts[SITE_COUNTS], uint32_t number, uint64_t size_bytes);
