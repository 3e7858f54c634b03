/* The values that --value names: what a report adds up and sorts by. */
#pragma once

#include <stdbool.h>

typedef enum {
	VALUE_RESIDENT,
	VALUE_PRIVATE,      /* Resident bytes that no other process maps. */
	VALUE_PROPORTIONAL, /* Private bytes, and this process's share of the shared ones. */
	VALUE_VIRTUAL,
	VALUE_BLOCKS,
	VALUE_ALLOCATED, /* The bytes of all blocks so far, live or not. */
	/* The times are values of spans and tasks, and not of the ledger. */
	VALUE_TIME,
	VALUE_RUNNING,
	VALUE_WAITING,
	VALUE_COUNT,
} value_id;

/* Returns the word that --value and JSON use for a value. */
static inline const char *value_name(value_id value)
{
	static const char *const names[VALUE_COUNT] = {
		"resident",  "private", "proportional", "virtual", "blocks",
		"allocated", "time",    "running",      "waiting",
	};
	return names[value];
}

static inline bool value_is_time(value_id value)
{
	return value >= VALUE_TIME;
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
