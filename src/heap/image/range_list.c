#include "heap/image/range_list.h"

#include <string.h>

size_t range_list_after(const GArray *ranges, uint64_t address)
{
	size_t item_bytes = g_array_get_element_size((GArray *)ranges), low = 0;
	for (size_t count = ranges->len; count;) {
		size_t half = count / 2;
		address_range range;
		memcpy(&range, ranges->data + (low + half) * item_bytes, sizeof(range));
		low += range.end <= address ? count - half : 0;
		count = half;
	}
	return low;
}

const void *range_list_find(const GArray *ranges, uint64_t address)
{
	size_t index = range_list_after(ranges, address);
	if (index == ranges->len)
		return NULL;
	const void *item = ranges->data + index * g_array_get_element_size((GArray *)ranges);
	uint64_t start;
	memcpy(&start, item, sizeof(start));
	return start <= address ? item : NULL;
}

static int compare_starts(const void *a, const void *b)
{
	const address_range *first = a, *second = b;
	return (first->start > second->start) - (first->start < second->start);
}

void range_list_sort(GArray *ranges)
{
	g_array_sort(ranges, compare_starts);
}
