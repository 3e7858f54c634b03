/* Whether and how blocks are being recorded, and the recording of one. */
#pragma once

#include "runtime/pools.h"
#include "runtime/samples.h"
#include "runtime/settings.h"
#include "runtime/thread.h"

typedef enum {
	RECORDING_OFF,
	RECORDING_EXACT,
	RECORDING_SAMPLED
} recording_mode;

typedef struct {
	_Atomic recording_mode mode;
	_Atomic uint8_t rate;
	atomic_bool has_sampled;
	atomic_bool forgets_slowly; /* There are samples or pools. */
	atomic_bool has_pools;
	/* Large blocks that are being resized, which a dump would not see. */
	_Atomic unsigned slow_resizes;
} recorder_state;

extern INTERNAL recorder_state recorder;

/* Off because someone said so. Then no dumps come unasked, except at exit. */
bool recorder_is_paused(void);

/* 0 and 1 mean every block. Returns an error number, or 0. */
int recorder_start(uint64_t sample_bytes);

/* Blocks that were recorded stay so until they are freed. */
void recorder_stop(void);

/* For a process whose blocks we cannot or must not see: stops, and refuses to start. */
void recorder_disable(void);

void recorder_out_of_memory(void);

/* From now on every free is looked at, as its block may be a pool's host. */
void recorder_watch_pools(void);

/* As META's Coverage and SampleBytes. */
const char *recorder_coverage(void);
bool recorder_is_exact(void);
uint64_t recorder_sample_bytes(void);

/* Records a block that has been counted against the thread's sampling gap, and ended it. */
void block_record_sample(void *block, size_t size_bytes, const call_site *caller);

static ALWAYS_INLINE void block_record_exactly(void *block, size_t size_bytes,
					       const call_site *caller)
{
	ENTERED(state);
	if (UNLIKELY(!state))
		return;
	if (UNLIKELY(state->stack_epoch != LOAD(stack_epoch)))
		thread_renew_stack(state);
	site_tag tag = { .context = state->spans.context };
	uint64_t key = unwind_key(&state->walker, caller) +
		       state->spans.context * UINT64_C(0x9e3779b97f4a7c15);
	site_count *count = site_count_at(state->counts, key);
	if (UNLIKELY(!site_count_serves(count, key)))
		site_count_replace(count, key, site_of(unwind_node(&state->walker), tag));

	live_block added = { (uintptr_t)block, size_bytes, LOAD(count->site) };
	if (UNLIKELY(!added.site || !shadow_insert(&added))) {
		recorder_out_of_memory();
		return;
	}
	if (UNLIKELY(settings.checks_stacks))
		unwind_check(&state->walker, caller, LOAD(site_at(added.site)->node));
	site_count_bump(count, size_bytes);
	balance_allocate(&state->balance, size_bytes, 1);
}

/* Counts a request against the thread's sampling gap. True if it ends the gap. */
static ALWAYS_INLINE bool sample_is_due(size_t size_bytes)
{
	return UNLIKELY(__builtin_sub_overflow(this_thread.until_sample, size_bytes,
					       &this_thread.until_sample));
}

/* Records a new block, or NULL, as the mode says. Returns it. */
void *block_record(void *block, size_t size_bytes, const call_site *caller);

void block_forget_slowly(shadow_cell *cell, const live_block *found);

/* Forget a block first: once it is released, another thread may be handed its address. */
static ALWAYS_INLINE bool block_forget(void *block)
{
	/* The allocator will read the block's header; let that cache miss overlap with ours. */
	__builtin_prefetch((char *)block - 8, 1);
	live_block found;
	shadow_cell *cell = shadow_find((uintptr_t)block, &found);
	if (UNLIKELY(!cell)) {
		pools_forget_unrecorded(block);
		return false;
	}
	if (UNLIKELY(LOAD(recorder.forgets_slowly))) {
		block_forget_slowly(cell, &found);
		return true;
	}
	ENTERED(state);
	if (LIKELY(state))
		balance_release(&state->balance, found.size_bytes, 1);
	shadow_remove(cell, &found);
	return true;
}

/* Around a call that may move a block or fail: the block is forgotten, but can be put back. */
live_block block_resize_begin(void *block, size_t size_bytes);
void block_resize_failed(const live_block *old);
void block_resize_done(const live_block *old);
