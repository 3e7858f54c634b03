#include "runtime/balance.h"

#include "runtime/peak.h"
#include "runtime/thread.h"

static _Atomic int64_t live_bytes, live_blocks, peak_bytes, peak_blocks;

static void note_high(int64_t bytes, int64_t blocks)
{
	int64_t seen = LOAD(peak_bytes);
	while (seen < bytes) {
		if (atomic_compare_exchange_weak(&peak_bytes, &seen, bytes)) {
			STORE(peak_blocks, blocks);
			return;
		}
	}
}

void balance_flush(thread_balance *balance)
{
	int64_t bytes = LOAD(balance->bytes), blocks = LOAD(balance->blocks);
	STORE(balance->bytes, 0);
	STORE(balance->blocks, 0);
	balance->flushed_bytes += bytes;
	note_high(atomic_fetch_add(&live_bytes, bytes) + LOAD(balance->high_bytes),
		  atomic_fetch_add(&live_blocks, blocks) + LOAD(balance->high_blocks));
	STORE(balance->high_bytes, 0);
	STORE(balance->high_blocks, 0);
	peak_watch(bytes);
}

heap_counts balance_counts(void)
{
	heap_counts counts = { 0 };
	int64_t bytes = LOAD(live_bytes), blocks = LOAD(live_blocks), rise_bytes = 0,
		rise_blocks = 0;
	for (thread_state *state = threads_newest(); state; state = LOAD(state->older)) {
		const thread_balance *balance = &state->balance;
		bytes += LOAD(balance->bytes);
		blocks += LOAD(balance->blocks);
		counts.total_bytes += LOAD(balance->total_bytes);
		counts.total_blocks += LOAD(balance->total_blocks);
		if (LOAD(balance->high_bytes) - LOAD(balance->bytes) > rise_bytes) {
			rise_bytes = LOAD(balance->high_bytes) - LOAD(balance->bytes);
			rise_blocks = LOAD(balance->high_blocks) - LOAD(balance->blocks);
		}
	}
	note_high(bytes + rise_bytes, blocks + rise_blocks);
	counts.live_bytes = bytes > 0 ? bytes : 0;
	counts.live_blocks = blocks > 0 ? blocks : 0;
	counts.peak_bytes = LOAD(peak_bytes);
	counts.peak_blocks = LOAD(peak_blocks) > 0 ? LOAD(peak_blocks) : 0;
	return counts;
}
