/*
 * Maps sparse 64-bit keys, such as addresses and bucket ids, to places in an array. It is looked up
 * for every frame and row of a run, where GHashTable's calls through pointers would show.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

#define INDEX_NONE UINT32_MAX

typedef struct {
	uint64_t key;
	uint32_t index_plus_one; /* 0 in a free slot. */
} index_slot;

/* All zeros is an empty map. */
typedef struct {
	index_slot *slots;
	unsigned slot_bits;
	uint32_t slots_used;
	/* Small keys, such as ids that count from 0, index this array instead of the slots. */
	uint32_t *dense_index_plus_one;
	size_t dense_size, set_count;
} index_map;

/* Frees the map's memory. */
void index_map_clear(index_map *map);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(index_map, index_map_clear)

/* Maps key to index, which must not be INDEX_NONE. An earlier index of the key is replaced. */
void index_map_set(index_map *map, uint64_t key, uint32_t index);

/* Private: returns the slot at which the search for a key starts. */
static inline size_t index_map_home(const index_map *map, uint64_t key)
{
	return (key * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - map->slot_bits);
}

/* Private: returns the slot that holds the key, or the free slot where it would go. */
static inline index_slot *index_map_slot(const index_map *map, uint64_t key)
{
	size_t mask = ((size_t)1 << map->slot_bits) - 1;
	size_t place = index_map_home(map, key);
	while (map->slots[place].index_plus_one && map->slots[place].key != key)
		place = (place + 1) & mask;
	return &map->slots[place];
}

/* Returns the key's index, or INDEX_NONE if the key is not in the map. */
static inline uint32_t index_map_get(const index_map *map, uint64_t key)
{
	if (key < map->dense_size && map->dense_index_plus_one[key])
		return map->dense_index_plus_one[key] - 1;
	return map->slots ? index_map_slot(map, key)->index_plus_one - 1 : INDEX_NONE;
}

/* How many elements ahead a loop over a large run prefetches, to avoid waiting on memory. */
#define PREFETCH_DISTANCE 16

/*
 * Starts loading the memory that a lookup of key will read. It must be inlined, or GCC drops the
 * call as having no effect.
 */
__attribute__((always_inline)) static inline void index_map_prefetch(const index_map *map,
								     uint64_t key)
{
	if (key < map->dense_size)
		__builtin_prefetch(&map->dense_index_plus_one[key]);
	else if (map->slots)
		__builtin_prefetch(&map->slots[index_map_home(map, key)]);
}
