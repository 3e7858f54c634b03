/*
 * Counts the heap's bytes and blocks, as requested. So that threads share no cache line, each
 * counts for itself, and flushes its net change to the process's counters once that reaches a
 * batch.
 */
#pragma once

#include "runtime/core/runtime.h"

/* A batch is smaller the more threads there are, or they could together hide a large fall. */
enum {
	HEAP_BATCH_BYTES = 32 * 1024,
	SMALLEST_HEAP_BATCH_BYTES = 1024
};

typedef struct {
	_Atomic int64_t bytes, blocks;              /* The net change since the last flush. */
	_Atomic int64_t high_bytes, high_blocks;    /* The highest that it has been. */
	_Atomic uint64_t total_bytes, total_blocks; /* All that the thread ever allocated. */
	int64_t lowest_bytes, highest_bytes;        /* A net change beyond these is flushed. */
	int64_t flushed_bytes;                      /* The sum of all its flushes. */
	/* The highest net bytes at those since a high was last taken. */
	int64_t flushed_high_bytes;
} thread_counters;

typedef struct {
	uint64_t live_bytes, live_blocks, peak_bytes, peak_blocks, total_bytes, total_blocks;
} heap_counts;

/* Adds a thread's net change to the process's. After a fall, it may wait for a dump of the peak. */
void heap_counters_flush(thread_counters *counters);

/* Returns the counts of the whole process, including what threads have not flushed. */
heap_counts heap_counters_sum(void);

/* Returns the highest that heap_counters_net_bytes() has been since the last call. */
int64_t heap_counters_take_high(thread_counters *counters);

/* Sets every count to 0. No thread may be inside the runtime. */
void heap_counters_forget(void);

/*
 * Counts a change without ever flushing, and returns the net change in bytes since the last flush.
 */
static ALWAYS_INLINE int64_t heap_counters_change(thread_counters *counters, int64_t bytes,
						  int64_t blocks)
{
	int64_t net_bytes = atomic_load_explicit(&counters->bytes, memory_order_relaxed) + bytes;
	atomic_store_explicit(&counters->bytes, net_bytes, memory_order_relaxed);
	BUMP(counters->blocks, blocks);
	return net_bytes;
}

/* Notes a new high, and flushes if the net change has reached a batch. */
static ALWAYS_INLINE void heap_counters_note_rise(thread_counters *counters, int64_t bytes)
{
	if (bytes > LOAD(counters->high_bytes)) {
		STORE(counters->high_bytes, bytes);
		STORE(counters->high_blocks, LOAD(counters->blocks));
	}
	if (UNLIKELY(bytes > counters->highest_bytes || bytes < counters->lowest_bytes))
		heap_counters_flush(counters);
}

/* Counts blocks that have been allocated. */
static ALWAYS_INLINE void heap_counters_allocate(thread_counters *counters, uint64_t bytes,
						 uint64_t blocks)
{
	BUMP(counters->total_bytes, bytes);
	BUMP(counters->total_blocks, blocks);
	heap_counters_note_rise(counters,
				heap_counters_change(counters, (int64_t)bytes, (int64_t)blocks));
}

/* Counts blocks that are about to be freed. They must still be recorded, for a dump of the peak. */
static ALWAYS_INLINE void heap_counters_release(thread_counters *counters, uint64_t bytes,
						uint64_t blocks)
{
	if (UNLIKELY(heap_counters_change(counters, -(int64_t)bytes, -(int64_t)blocks) <
		     counters->lowest_bytes))
		heap_counters_flush(counters);
}

/* Returns all the bytes that the thread has allocated, less all that it has freed. */
static inline int64_t heap_counters_net_bytes(const thread_counters *counters)
{
	return counters->flushed_bytes + LOAD(counters->bytes);
}
