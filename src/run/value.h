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

/* Returns the word that --value and JSON use for a value. */
static inline const char *value_name(value_id value)
{
	static const char *const names[VALUE_COUNT] = {
		"resident",    "private",   "proportional", "virtual", "blocks",  "allocated",
		"allocations", "temporary", "time",         "running", "waiting",
	};
	return names[value];
}

static inline bool value_is_time(value_id value)
{
	return value >= VALUE_TIME;
}

/* Tells whether the value adds up all that has been allocated so far, live or not. */
static inline bool value_is_history(value_id value)
{
	return value >= VALUE_ALLOCATED && value <= VALUE_TEMPORARY;
}

/* Tells whether the value is a number of blocks, rather than of bytes or nanoseconds. */
static inline bool value_is_count(value_id value)
{
	return value == VALUE_BLOCKS || value == VALUE_ALLOCATIONS || value == VALUE_TEMPORARY;
}

/* Tells whether the value counts pages that are in RAM or in swap. */
static inline bool value_counts_pages(value_id value)
{
	return value <= VALUE_PROPORTIONAL;
}

/* Tells whether only a dump that knows which pages are shared has the value. */
static inline bool value_needs_sharing(value_id value)
{
	return value == VALUE_PRIVATE || value == VALUE_PROPORTIONAL;
}
