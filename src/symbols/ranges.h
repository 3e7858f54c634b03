/* Finds which of many address ranges holds an address. They may nest or overlap. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
	uint64_t start, end;
	uint64_t reach; /* The highest end of this range and those before it. */
	size_t value;
} address_range;

/* An array of address_range. */
GArray *ranges_new(void);

/* Leaves out an empty range. */
void ranges_add(GArray *ranges, uint64_t start, uint64_t end, size_t value);

/* Call it after adding and before finding. Ranges with one start keep their order. */
void ranges_sort(GArray *ranges);

/* The last range that holds address, which is the innermost of nested ones; or NULL. */
const address_range *ranges_find(const GArray *ranges, uint64_t address);

/* The next range before found that also holds address, or NULL. */
const address_range *ranges_find_next(const GArray *ranges, const address_range *found,
				      uint64_t address);

/* Of the ranges that hold address, the one with the highest value; or NULL. */
const address_range *ranges_find_highest(const GArray *ranges, uint64_t address);
