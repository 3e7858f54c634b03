/* Counts the live heap. Each thread keeps its own balance, and adds it to the whole in batches. */
#pragma once

#include "runtime/runtime.h"

enum {
	BALANCE_BATCH_BYTES = 32 * 1024
};

typedef struct {
	_Atomic int64_t bytes, blocks; /* Not yet added to the whole. */
	_Atomic int64_t high_bytes, high_blocks;
	_Atomic uint64_t total_bytes, total_blocks;
	int64_t flushed_bytes;
} thread_balance;

typedef struct {
	uint64_t live_bytes, live_blocks, peak_bytes, peak_blocks, total_bytes, total_blocks;
} heap_counts;

/* If the heap has fallen, this may wait for a dump of the peak. */
void balance_flush(thread_balance *balance);

heap_counts balance_counts(void);

static ALWAYS_INLINE void balance_change(thread_balance *balance, int64_t bytes, int64_t blocks)
{
	BUMP(balance->bytes, bytes);
	BUMP(balance->blocks, blocks);
}

static ALWAYS_INLINE void balance_settle(thread_balance *balance)
{
	int64_t bytes = LOAD(balance->bytes);
	if (bytes > LOAD(balance->high_bytes)) {
		STORE(balance->high_bytes, bytes);
		STORE(balance->high_blocks, LOAD(balance->blocks));
	}
	if (UNLIKELY(bytes > BALANCE_BATCH_BYTES || bytes < -BALANCE_BATCH_BYTES))
		balance_flush(balance);
}

static ALWAYS_INLINE void balance_allocate(thread_balance *balance, uint64_t bytes, uint64_t blocks)
{
	BUMP(balance->total_bytes, bytes);
	BUMP(balance->total_blocks, blocks);
	balance_change(balance, (int64_t)bytes, (int64_t)blocks);
	balance_settle(balance);
}

/* Call it while the block is still recorded, and still in memory. */
static ALWAYS_INLINE void balance_release(thread_balance *balance, uint64_t bytes, uint64_t blocks)
{
	balance_change(balance, -(int64_t)bytes, -(int64_t)blocks);
	if (UNLIKELY(LOAD(balance->bytes) < -BALANCE_BATCH_BYTES))
		balance_flush(balance);
}

/* All that the thread has allocated, less all that it has freed. */
static inline int64_t balance_net_bytes(const thread_balance *balance)
{
	return balance->flushed_bytes + LOAD(balance->bytes);
}
