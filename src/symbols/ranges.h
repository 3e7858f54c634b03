/* Finds which of many address ranges holds an address. They may nest or overlap. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
	uint64_t start, end;
	uint64_t reach; /* The highest end of this range and those before it. */
	size_t value;
} indexed_range;

/* Returns an empty array of indexed_range. */
GArray *ranges_new(void);

/* Adds the range from start up to end, unless it is empty. */
void ranges_add(GArray *ranges, uint64_t start, uint64_t end, size_t value);

/* Sorts by start, stably. Call it after the last ranges_add() and before any search. */
void ranges_sort(GArray *ranges);

/* Returns the last range that holds address, which is the innermost if they nest; or NULL. */
const indexed_range *ranges_find(const GArray *ranges, uint64_t address);

/* Continues a search: returns the nearest range before found that holds address, or NULL. */
const indexed_range *ranges_find_next(const GArray *ranges, const indexed_range *found,
				      uint64_t address);

/* Of the ranges that hold address, the one with the highest value; or NULL. */
const indexed_range *ranges_find_highest(const GArray *ranges, uint64_t address);
