#include "run/index_map.h"

enum {
	FIRST_SLOT_BITS = 6,
};

void index_map_clear(index_map *map)
{
	g_free(map->slots);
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

void index_map_set(index_map *map, uint64_t key, uint32_t index)
{
	if (!map->slots || map->count >= (size_t)1 << (map->slot_bits - 1))
		grow(map);
	index_slot *slot = index_map_slot(map, key);
	map->count += slot->index_plus_one == 0;
	*slot = (index_slot){ key, index + 1 };
}
