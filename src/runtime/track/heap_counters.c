#include "runtime/track/heap_counters.h"

#include "runtime/track/peak.h"
#include "runtime/track/thread.h"

static struct {
	_Atomic int64_t live_bytes, live_blocks, peak_bytes, peak_blocks;
} whole_heap;

static void note_high(int64_t bytes, int64_t blocks)
{
	int64_t seen = LOAD(whole_heap.peak_bytes);
	while (seen < bytes) {
		if (atomic_compare_exchange_weak(&whole_heap.peak_bytes, &seen, bytes)) {
			STORE(whole_heap.peak_blocks, blocks);
			return;
		}
	}
}

static int64_t net_high_bytes(const thread_counters *counters)
{
	int64_t high_bytes = counters->flushed_bytes + LOAD(counters->high_bytes);
	return high_bytes > counters->flushed_high_bytes ? high_bytes
							 : counters->flushed_high_bytes;
}

int64_t heap_counters_take_high(thread_counters *counters)
{
	int64_t high_bytes = net_high_bytes(counters);
	if (LOAD(counters->high_bytes) > LOAD(counters->bytes)) {
		note_high(LOAD(whole_heap.live_bytes) + LOAD(counters->high_bytes),
			  LOAD(whole_heap.live_blocks) + LOAD(counters->high_blocks));
		STORE(counters->high_bytes, LOAD(counters->bytes));
		STORE(counters->high_blocks, LOAD(counters->blocks));
	}
	counters->flushed_high_bytes = heap_counters_net_bytes(counters);
	return high_bytes;
}

void heap_counters_flush(thread_counters *counters)
{
	int64_t bytes = LOAD(counters->bytes), blocks = LOAD(counters->blocks);
	STORE(counters->bytes, 0);
	STORE(counters->blocks, 0);
	counters->flushed_high_bytes = net_high_bytes(counters);
	counters->flushed_bytes += bytes;
	note_high(atomic_fetch_add(&whole_heap.live_bytes, bytes) + LOAD(counters->high_bytes),
		  atomic_fetch_add(&whole_heap.live_blocks, blocks) + LOAD(counters->high_blocks));
	STORE(counters->high_bytes, 0);
	STORE(counters->high_blocks, 0);
	peak_watch(peak_heap_source(bytes), bytes);
	uint64_t share_bytes =
		peak_enough_fall_bytes() / larger(LOAD(process.per_process.watched_threads), 1);
	counters->highest_bytes =
		(int64_t)smaller(larger(share_bytes, SMALLEST_HEAP_BATCH_BYTES), HEAP_BATCH_BYTES);
	counters->lowest_bytes = -counters->highest_bytes;
}

heap_counts heap_counters_sum(void)
{
	heap_counts counts = { 0 };
	int64_t bytes = LOAD(whole_heap.live_bytes), blocks = LOAD(whole_heap.live_blocks),
		rise_bytes = 0, rise_blocks = 0;
	for (thread_state *state = threads_newest(); state; state = LOAD(state->older)) {
		const thread_counters *counters = &state->counters;
		bytes += LOAD(counters->bytes);
		blocks += LOAD(counters->blocks);
		counts.total_bytes += LOAD(counters->total_bytes);
		counts.total_blocks += LOAD(counters->total_blocks);
		if (LOAD(counters->high_bytes) - LOAD(counters->bytes) > rise_bytes) {
			rise_bytes = LOAD(counters->high_bytes) - LOAD(counters->bytes);
			rise_blocks = LOAD(counters->high_blocks) - LOAD(counters->blocks);
		}
	}
	note_high(bytes + rise_bytes, blocks + rise_blocks);
	counts.live_bytes = bytes > 0 ? bytes : 0;
	counts.live_blocks = blocks > 0 ? blocks : 0;
	counts.peak_bytes = LOAD(whole_heap.peak_bytes);
	counts.peak_blocks = LOAD(whole_heap.peak_blocks) > 0 ? LOAD(whole_heap.peak_blocks) : 0;
	return counts;
}

void heap_counters_forget(void)
{
	RESET(whole_heap);
	for (thread_state *state = threads_newest(); state; state = LOAD(state->older))
		RESET(state->counters);
}
