#include "capture/sys/vector.h"

#include "capture/sys/arena.h"
#include "capture/sys/system.h"

#include <string.h>

bool vector_grow(void *items_pointer, size_t *capacity, size_t needed, size_t item_bytes)
{
	size_t size_bytes = page_ceiling(larger(needed, *capacity * 2) * item_bytes);
	void *grown = arena_take(size_bytes);
	if (!grown)
		return false;

	void *old;
	memcpy(&old, items_pointer, sizeof(old));
	if (old) {
		memcpy(grown, old, *capacity * item_bytes);
		arena_release(old, page_ceiling(*capacity * item_bytes));
	}
	memcpy(items_pointer, &grown, sizeof(grown));
	*capacity = size_bytes / item_bytes;
	return true;
}

static void swap(char *a, char *b, size_t item_bytes)
{
	for (size_t at = 0; at < item_bytes; at += sizeof(uint64_t)) {
		uint64_t held;
		memcpy(&held, a + at, sizeof(held));
		memcpy(a + at, b + at, sizeof(held));
		memcpy(b + at, &held, sizeof(held));
	}
}

static void sift_down(char *items, size_t root, size_t count, size_t item_bytes,
		      bool (*precedes)(const void *, const void *))
{
	for (size_t child; (child = root * 2 + 1) < count; root = child) {
		if (child + 1 < count &&
		    precedes(items + child * item_bytes, items + (child + 1) * item_bytes))
			child++;
		if (!precedes(items + root * item_bytes, items + child * item_bytes))
			return;
		swap(items + root * item_bytes, items + child * item_bytes, item_bytes);
	}
}

void vector_sort(void *items, size_t count, size_t item_bytes,
		 bool (*precedes)(const void *, const void *))
{
	for (size_t root = count / 2; root-- > 0;)
		sift_down(items, root, count, item_bytes, precedes);
	while (count-- > 1) {
		swap(items, (char *)items + count * item_bytes, item_bytes);
		sift_down(items, 0, count, item_bytes, precedes);
	}
}
