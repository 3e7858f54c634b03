/*
 * A map from address ranges, which never overlap, to values. The caller provides the locking. It is
 * a skip list, not a tree, because a fork in the middle of a change must leave the child a usable
 * map.
 */
#pragma once

#include "runtime/core/runtime.h"

enum {
	RANGE_LEVELS = 12
};

typedef struct range_entry range_entry;
struct range_entry {
	uintptr_t start, end;
	uint64_t value;
	uint32_t levels;
	range_entry *_Atomic next[];
};

/* A zeroed map is empty. */
typedef struct {
	range_entry *_Atomic first[RANGE_LEVELS];
	range_entry *spare[RANGE_LEVELS];
	uint64_t added;
	/* At each level, the link at which the last change was made. The next is often near. */
	range_entry *_Atomic *finger[RANGE_LEVELS];
	atomic_bool has_finger;
} range_map;

/* Removes what the map has from start to end, and adds that range, unless memory ran out. */
void range_map_set(range_map *map, uintptr_t start, uintptr_t end, uint64_t value);

/* Removes the addresses from start to end, and trims or splits a range that reaches beyond them. */
void range_map_remove(range_map *map, uintptr_t start, uintptr_t end);

/* Like range_map_set(), but removes whole any range that overlaps. */
void range_map_replace(range_map *map, uintptr_t start, uintptr_t end, uint64_t value);

/* Removes the range that begins at start, and returns its value; or 0 if there is none. */
uint64_t range_map_take(range_map *map, uintptr_t start);

/* Returns the first range that ends after address, or NULL. Its next[0] is the one after it. */
range_entry *range_map_after(range_map *map, uintptr_t address);
