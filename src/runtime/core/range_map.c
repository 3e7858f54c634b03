#include "runtime/core/range_map.h"

#include "capture/sys/arena.h"

typedef range_entry *_Atomic *path[RANGE_LEVELS];

static void descend(range_entry *_Atomic *next, int level, uintptr_t address, path links)
{
	for (; level >= 0; level--) {
		for (range_entry *ahead; (ahead = LOAD(next[level])) && ahead->end <= address;)
			next = ahead->next;
		links[level] = &next[level];
	}
}

/* At each level, the link to the first range that ends after address. */
static void find_path(range_map *map, uintptr_t address, path links)
{
	descend(map->first, RANGE_LEVELS - 1, address, links);
}

/* Makes the finger the path to address. It counts as lost until the caller sets has_finger. */
static void move_finger(range_map *map, uintptr_t address)
{
	bool had_finger = LOAD(map->has_finger);
	STORE(map->has_finger, false);
	atomic_signal_fence(memory_order_seq_cst);
	for (int level = 0; had_finger && level < RANGE_LEVELS; level++) {
		range_entry *_Atomic *next = map->finger[level] - level;
		const range_entry *ahead = LOAD(next[level]),
				  *behind = (range_entry *)((char *)next -
							    offsetof(range_entry, next));
		if ((!ahead || ahead->end > address) &&
		    (next == map->first || behind->end <= address)) {
			descend(next, level - 1, address, map->finger);
			return;
		}
	}
	find_path(map, address, map->finger);
}

range_entry *range_map_after(range_map *map, uintptr_t address)
{
	path links;
	find_path(map, address, links);
	return LOAD(*links[0]);
}

static void insert(range_map *map, path links, uintptr_t start, uintptr_t end, uint64_t value)
{
	uint64_t random = ++map->added * UINT64_C(0x9e3779b97f4a7c15);
	uint32_t levels = smaller(__builtin_clzll(random | 1) / 2 + 1, RANGE_LEVELS);
	range_entry *added = map->spare[levels - 1];
	if (added)
		map->spare[levels - 1] = LOAD(added->next[0]);
	else if (!(added = arena_take(sizeof(range_entry) + levels * sizeof(added->next[0]))))
		return;

	atomic_signal_fence(memory_order_seq_cst);
	*added = (range_entry){ start, end, value, levels };
	for (uint32_t level = 0; level < levels; level++)
		STORE(added->next[level], LOAD(*links[level]));
	for (uint32_t level = 0; level < levels; level++)
		STORE(*links[level], added);
}

static void unlink_first(range_map *map, path links)
{
	range_entry *removed = LOAD(*links[0]);
	for (uint32_t level = removed->levels; level-- > 0;)
		if (LOAD(*links[level]) == removed)
			STORE(*links[level], LOAD(removed->next[level]));
	STORE(removed->next[0], map->spare[removed->levels - 1]);
	atomic_signal_fence(memory_order_seq_cst);
	map->spare[removed->levels - 1] = removed;
}

/* Leaves links at the place where the range was. */
static void clear(range_map *map, uintptr_t start, uintptr_t end, path links)
{
	STORE(map->has_finger, false);
	find_path(map, start, links);
	range_entry *first = LOAD(*links[0]);
	if (first && first->start < start) {
		uintptr_t old_end = first->end;
		first->end = start;
		find_path(map, start, links);
		if (old_end > end)
			insert(map, links, end, old_end, first->value);
	}
	while ((first = LOAD(*links[0])) && first->start < end) {
		if (first->end > end)
			first->start = end;
		else
			unlink_first(map, links);
	}
}

void range_map_remove(range_map *map, uintptr_t start, uintptr_t end)
{
	path links;
	if (start < end)
		clear(map, start, end, links);
}

void range_map_set(range_map *map, uintptr_t start, uintptr_t end, uint64_t value)
{
	if (start >= end)
		return;
	path links;
	clear(map, start, end, links);
	insert(map, links, start, end, value);
}

void range_map_replace(range_map *map, uintptr_t start, uintptr_t end, uint64_t value)
{
	move_finger(map, start);
	for (range_entry *first; (first = LOAD(*map->finger[0])) && first->start < end;)
		unlink_first(map, map->finger);
	insert(map, map->finger, start, end, value);
	STORE(map->has_finger, true);
}

uint64_t range_map_take(range_map *map, uintptr_t start)
{
	move_finger(map, start);
	const range_entry *found = LOAD(*map->finger[0]);
	uint64_t value = 0;
	if (found && found->start == start) {
		value = found->value;
		unlink_first(map, map->finger);
	}
	STORE(map->has_finger, true);
	return value;
}
