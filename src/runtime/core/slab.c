#include "runtime/core/slab.h"

#include "capture/sys/arena.h"
#include "runtime/core/lock.h"

#include <string.h>

void *slab_take(slab *records, size_t record_bytes)
{
	LOCKED(LOCK_SLABS);
	void *record = records->spare;
	if (!record)
		return arena_take(record_bytes);
	memcpy(&records->spare, record, sizeof(void *));
	return record;
}

void slab_give(slab *records, void *record)
{
	LOCKED(LOCK_SLABS);
	memcpy(record, &records->spare, sizeof(void *));
	atomic_signal_fence(memory_order_seq_cst);
	records->spare = record;
}
