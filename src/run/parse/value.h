/* The values that --value names: what a report adds up and sorts by. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
	VALUE_RESIDENT,
	VALUE_PRIVATE,      /* Resident bytes that no other process maps. */
	VALUE_PROPORTIONAL, /* Private bytes, and this process's share of the shared ones. */
	VALUE_VIRTUAL,
	VALUE_BLOCKS,
	VALUE_ALLOCATED, /* The bytes of all blocks so far, live or not. */
	VALUE_ALLOCATIONS,
	VALUE_TEMPORARY, /* Allocations that their thread freed before its next. */
	VALUE_DUPLICATE, /* The bytes of blocks whose contents equal an earlier block's. */
	VALUE_UNUSED,    /* The bytes of a container's capacity that hold no element. */
	/* The times are values of spans and tasks, and not of the ledger. */
	VALUE_TIME,
	VALUE_RUNNING,
	VALUE_WAITING,
	VALUE_COUNT,
} value_id;

/* What has been allocated so far, live or not. */
typedef struct {
	uint64_t blocks, bytes;
	uint64_t temporary; /* Of the blocks, those that their thread freed before its next. */
} history_counts;

enum {
	/* The values before this one are those that a ledger's entry has an amount of. */
	VALUE_LEDGER_COUNT = VALUE_TIME,
};

typedef struct {
	const char *name;    /* The word that --value and JSON use. */
	const char *meaning; /* A phrase for a menu. */
	const char *caption; /* What follows an amount in a title, if not the name. */
	bool is_count;       /* It is a number of blocks, rather than of bytes or nanoseconds. */
	bool is_history;     /* It adds up all that has been allocated so far, live or not. */
	bool counts_pages;   /* It counts pages that are in RAM or in swap. */
	bool needs_sharing;  /* Only a dump that knows which pages are shared has it. */
	bool needs_blocks;   /* Only a dump with recorded blocks has it. */
	bool needs_graph;    /* Only a dump with a heap graph has it. */
} value_facts;

static inline const value_facts *value_describe(value_id value)
{
	static const value_facts all[VALUE_COUNT] = {
		[VALUE_RESIDENT] = { "resident", "bytes in RAM or in swap", .counts_pages = true },
		[VALUE_PRIVATE] = { "private", "those that no other process maps",
				    .counts_pages = true, .needs_sharing = true },
		[VALUE_PROPORTIONAL] = { "proportional", "private, and a share of the rest",
					 .counts_pages = true, .needs_sharing = true },
		[VALUE_VIRTUAL] = { "virtual", .meaning = "address space" },
		[VALUE_BLOCKS] = { "blocks", "live blocks and mappings", "live", .is_count = true,
				   .needs_blocks = true },
		[VALUE_ALLOCATED] = { "allocated", "bytes so far, live or not", .is_history = true,
				      .needs_blocks = true },
		[VALUE_ALLOCATIONS] = { "allocations", "calls so far", "so far", .is_count = true,
					.is_history = true, .needs_blocks = true },
		[VALUE_TEMPORARY] = { "temporary", "those freed before the next",
				      "that were temporary", .is_count = true, .is_history = true,
				      .needs_blocks = true },
		[VALUE_DUPLICATE] = { "duplicate", "blocks equal to an earlier one",
				      .needs_graph = true },
		[VALUE_UNUSED] = { "unused", "capacity that holds no element",
				   .needs_graph = true },
		[VALUE_TIME] = { "time", .caption = "in spans and tasks" },
		[VALUE_RUNNING] = { .name = "running" },
		[VALUE_WAITING] = { .name = "waiting" },
	};
	return &all[value];
}

static inline const char *value_name(value_id value)
{
	return value_describe(value)->name;
}

static inline bool value_is_time(value_id value)
{
	return value >= VALUE_TIME;
}

static inline bool value_is_history(value_id value)
{
	return value_describe(value)->is_history;
}

static inline bool value_is_count(value_id value)
{
	return value_describe(value)->is_count;
}

static inline bool value_counts_pages(value_id value)
{
	return value_describe(value)->counts_pages;
}

static inline bool value_needs_sharing(value_id value)
{
	return value_describe(value)->needs_sharing;
}
