#include "runtime/core/table.h"

#include "capture/sys/arena.h"

void *fill_once(void *_Atomic *pointer, size_t size_bytes)
{
	void *filled = LOAD(*pointer);
	if (filled)
		return filled;
	/* What the loser of a race took stays untouched, so it costs addresses only. */
	void *made = arena_take(size_bytes);
	if (!made)
		return NULL;
	return atomic_compare_exchange_strong(pointer, &filled, made) ? made : filled;
}

uint32_t table_add(table *records, size_t record_bytes)
{
	uint32_t last = LOAD(records->last);
	do {
		if (last + 1 == TABLE_LIMIT ||
		    !fill_once((void *_Atomic *)&records->chunks[(last + 1) >> TABLE_CHUNK_BITS],
			       record_bytes << TABLE_CHUNK_BITS))
			return 0;
	} while (!atomic_compare_exchange_weak(&records->last, &last, last + 1));
	return last + 1;
}
