#include "symbols/ranges.h"

GArray *ranges_new(void)
{
	return g_array_new(FALSE, FALSE, sizeof(indexed_range));
}

void ranges_add(GArray *ranges, uint64_t start, uint64_t end, size_t value)
{
	indexed_range range = { .start = start, .end = end, .value = value };
	if (start < end)
		g_array_append_val(ranges, range);
}

static int compare_starts(const void *left, const void *right)
{
	const indexed_range *a = left, *b = right;
	return (a->start > b->start) - (a->start < b->start);
}

void ranges_sort(GArray *ranges)
{
	g_array_sort(ranges, compare_starts);
	uint64_t reach = 0;
	for (size_t i = 0; i < ranges->len; i++) {
		indexed_range *range = &g_array_index(ranges, indexed_range, i);
		reach = MAX(reach, range->end);
		range->reach = reach;
	}
}

static const indexed_range *find_before(const GArray *ranges, size_t index, uint64_t address)
{
	const indexed_range *all = (const indexed_range *)ranges->data;
	while (index-- > 0 && all[index].reach > address)
		if (all[index].end > address)
			return &all[index];
	return NULL;
}

const indexed_range *ranges_find(const GArray *ranges, uint64_t address)
{
	size_t low = 0, high = ranges->len;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (g_array_index(ranges, indexed_range, middle).start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return find_before(ranges, low, address);
}

const indexed_range *ranges_find_next(const GArray *ranges, const indexed_range *found,
				      uint64_t address)
{
	return find_before(ranges, found - (const indexed_range *)ranges->data, address);
}

const indexed_range *ranges_find_highest(const GArray *ranges, uint64_t address)
{
	const indexed_range *highest = ranges_find(ranges, address);
	for (const indexed_range *range = highest; range;
	     range = ranges_find_next(ranges, range, address))
		if (range->value > highest->value)
			highest = range;
	return highest;
}
