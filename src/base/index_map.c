#include "base/index_map.h"

#include <string.h>

enum {
	FIRST_SLOT_BITS = 6,
	/* The dense array takes a key below this many times the number of keys, and a few more. */
	DENSE_SPREAD = 16,
	DENSE_ALLOWANCE = 1024,
};

void index_map_clear(index_map *map)
{
	g_free(map->slots);
	g_free(map->dense_index_plus_one);
	*map = (index_map){ 0 };
}

static void grow(index_map *map)
{
	index_map old = *map;
	map->slot_bits = old.slots ? old.slot_bits + 1 : FIRST_SLOT_BITS;
	map->slots = g_new0(index_slot, (size_t)1 << map->slot_bits);
	for (size_t i = 0; old.slots && i < (size_t)1 << old.slot_bits; i++)
		if (old.slots[i].index_plus_one)
			*index_map_slot(map, old.slots[i].key) = old.slots[i];
	g_free(old.slots);
}

static void grow_dense(index_map *map, size_t size)
{
	map->dense_index_plus_one = g_renew(uint32_t, map->dense_index_plus_one, size);
	memset(map->dense_index_plus_one + map->dense_size, 0,
	       (size - map->dense_size) * sizeof(uint32_t));
	map->dense_size = size;
}

void index_map_set(index_map *map, uint64_t key, uint32_t index)
{
	map->set_count++;
	if (key >= map->dense_size && key < map->set_count * DENSE_SPREAD + DENSE_ALLOWANCE)
		grow_dense(map, 2 * key + 1);
	if (key < map->dense_size) {
		map->dense_index_plus_one[key] = index + 1;
		return;
	}

	if (!map->slots || map->slots_used >= (size_t)1 << (map->slot_bits - 1))
		grow(map);
	index_slot *slot = index_map_slot(map, key);
	map->slots_used += slot->index_plus_one == 0;
	*slot = (index_slot){ key, index + 1 };
}
