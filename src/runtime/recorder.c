#include "runtime/recorder.h"

#include "runtime/hooks.h"
#include "runtime/lock.h"
#include "runtime/peak.h"
#include "runtime/pools.h"
#include "runtime/trouble.h"

/* Below this gap, samples share pages of the shadow and the filter would stop at most blocks. */
enum {
	SPARSE_GAP_BYTES = 16 * 1024
};

enum {
	SLOW_COPY_BYTES = 1 << 20
};

recorder_state recorder;

static atomic_bool has_started, has_missed, is_disabled;
static _Atomic uint64_t last_sample_bytes;

bool recorder_is_paused(void)
{
	return recorder.mode == RECORDING_OFF && !is_disabled;
}

int recorder_start(uint64_t sample_bytes)
{
	LOCKED(LOCK_STEERING);
	if (is_disabled)
		return arena_ran_out() ? ENOMEM : ENOTSUP;
	bool samples = sample_bytes > 1;
	if (samples) {
		uint8_t rate = sampler_rate_number(sample_bytes);
		if (!rate)
			return ENOSPC;
		recorder.has_sampled = recorder.forgets_slowly = true;
		recorder.rate = rate;
	}
	last_sample_bytes = samples ? sample_bytes : 0;
	has_started = true;
	if (sample_bytes < SPARSE_GAP_BYTES)
		samples_make_dense();
	/* Frees must be watched before any block is recorded. */
	malloc_hooks_select(RECORDING_OFF);
	recorder.mode = samples ? RECORDING_SAMPLED : RECORDING_EXACT;
	malloc_hooks_select(recorder.mode);
	return 0;
}

static void switch_off(void)
{
	has_missed = true;
	recorder.mode = RECORDING_OFF;
	malloc_hooks_select(RECORDING_OFF);
}

void recorder_stop(void)
{
	LOCKED(LOCK_STEERING);
	switch_off();
}

void recorder_disable(void)
{
	is_disabled = true;
	switch_off();
}

void recorder_out_of_memory(void)
{
	recorder_disable();
	trouble_report("no memory for the profiler, so new blocks are not recorded", NULL, 0);
}

void recorder_watch_pools(void)
{
	LOCKED(LOCK_STEERING);
	recorder.has_pools = recorder.forgets_slowly = true;
	malloc_hooks_select(recorder.mode);
}

const char *recorder_coverage(void)
{
	if (!has_started)
		return "none";
	return recorder.has_sampled ? "sampled" : has_missed ? "partial" : "exact";
}

bool recorder_is_exact(void)
{
	return has_started && !recorder.has_sampled && !has_missed;
}

uint64_t recorder_sample_bytes(void)
{
	return last_sample_bytes;
}

typedef struct {
	uint64_t bytes, blocks;
} estimate;

static estimate estimate_of(const live_block *block)
{
	uint8_t rate = site_at(block->site)->tag.rate;
	double weight = rate ? sampler_weight(rate, block->size_bytes) : 1;
	return (estimate){ round_weighed(weigh(weight, block->size_bytes)),
			   round_weighed(weigh(weight, 1)) };
}

static bool insert(const live_block *block)
{
	return samples_are_dense ? shadow_insert(block) : samples_insert(block);
}

static void erase(shadow_cell *cell, const live_block *block)
{
	if (samples_are_dense || !lock_may_take(LOCK_SAMPLES))
		shadow_remove(cell, block);
	else
		samples_remove(cell, block);
}

void block_record_sample(void *block, size_t size_bytes, const call_site *caller)
{
	/* Drawing first lets our own threads, which are always busy, go back to the fast path. */
	uint8_t rate = sampler_fire(LOAD(recorder.rate), size_bytes);
	if (!rate || !block)
		return;
	ENTERED(state);
	if (!state)
		return;
	live_block added = { (uintptr_t)block, size_bytes,
			     thread_site(state, caller, (site_tag){ .rate = rate }) };
	if (!added.site || !insert(&added)) {
		recorder_out_of_memory();
		return;
	}
	double weight = sampler_weight(rate, size_bytes);
	site_at(added.site)->blocks += weigh(weight, 1);
	site_at(added.site)->bytes += weigh(weight, size_bytes);
	estimate worth = estimate_of(&added);
	balance_allocate(&state->balance, worth.bytes, worth.blocks);
}

void *block_record(void *block, size_t size_bytes, const call_site *caller)
{
	recording_mode mode = LOAD(recorder.mode);
	if (mode == RECORDING_EXACT && block)
		block_record_exactly(block, size_bytes, caller);
	else if (mode == RECORDING_SAMPLED && sample_is_due(size_bytes))
		block_record_sample(block, size_bytes, caller);
	return block;
}

void block_forget_slowly(shadow_cell *cell, const live_block *found)
{
	ENTERED(state);
	if (state) {
		estimate worth = estimate_of(found);
		balance_release(&state->balance, worth.bytes, worth.blocks);
	}
	pools_forget_range(found->address, found->size_bytes);
	erase(cell, found);
}

live_block block_resize_begin(void *block, size_t size_bytes)
{
	live_block old;
	shadow_cell *cell = shadow_find((uintptr_t)block, &old);
	if (!cell) {
		pools_forget_unrecorded(block);
		return (live_block){ 0 };
	}
	/* Nothing can point into a block that may move, so nothing is carved from it any more. */
	pools_forget_range(old.address, old.size_bytes);
	ENTERED(state);
	/* The balance hears of the change only afterwards, which is too late for a large fall. */
	if (state && old.size_bytes > size_bytes &&
	    old.size_bytes - size_bytes > BALANCE_BATCH_BYTES) {
		peak_watch(-(int64_t)(old.size_bytes - size_bytes));
		peak_watch((int64_t)(old.size_bytes - size_bytes));
	}
	if (old.size_bytes >= SLOW_COPY_BYTES) {
		if (state)
			peak_await_capture();
		recorder.slow_resizes++;
	}
	erase(cell, &old);
	return old;
}

static void end_resize(const live_block *old)
{
	if (old->size_bytes >= SLOW_COPY_BYTES)
		recorder.slow_resizes--;
}

void block_resize_failed(const live_block *old)
{
	end_resize(old);
	ENTERED(state);
	if (old->site && state)
		insert(old);
}

void block_resize_done(const live_block *old)
{
	end_resize(old);
	ENTERED(state);
	if (!old->site || !state)
		return;
	/* Not settled until the new block is added: a block that grows is no fall. */
	estimate worth =
		LOAD(recorder.has_sampled) ? estimate_of(old) : (estimate){ old->size_bytes, 1 };
	balance_change(&state->balance, -(int64_t)worth.bytes, -(int64_t)worth.blocks);
}
