/*
 * Address ranges that do not overlap, each with a value. The caller locks. It is a skip list, not
 * a tree, because a fork in the middle of a change must leave the child a usable one.
 */
#pragma once

#include "runtime/runtime.h"

enum {
	RANGE_LEVELS = 12
};

typedef struct range range;
struct range {
	uintptr_t start, end;
	uint32_t value;
	uint32_t levels;
	range *_Atomic next[];
};

/* Zeroed is empty. */
typedef struct {
	range *_Atomic first[RANGE_LEVELS];
	range *spare[RANGE_LEVELS];
	uint64_t added;
} range_map;

/* Replaces whatever the range overlaps. Without memory, it only removes. */
void range_map_set(range_map *map, uintptr_t start, uintptr_t end, uint32_t value);

/* Trims or splits the ranges that reach beyond it. */
void range_map_remove(range_map *map, uintptr_t start, uintptr_t end);

/* The first range that ends after address, or NULL. next[0] leads on from it. */
range *range_map_after(range_map *map, uintptr_t address);
