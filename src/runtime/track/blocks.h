/* Records a heap block when it is allocated, and forgets it when it is freed or resized. */
#pragma once

#include "runtime/core/settings.h"
#include "runtime/track/meter.h"
#include "runtime/track/missed.h"
#include "runtime/track/pools.h"
#include "runtime/track/recorder.h"
#include "runtime/track/sampler.h"
#include "runtime/track/thread.h"

/* Copying or clearing a block of this size takes long enough for a dump to miss it. */
enum {
	SLOW_COPY_BYTES = 1 << 20
};

/* Makes a call of calloc. Dumps wait for a large one, whose pages they would take for free. */
#define CLEARING(call, size_bytes)                                                                 \
	({                                                                                         \
		bool is_slow = (size_bytes) >= SLOW_COPY_BYTES;                                    \
		if (UNLIKELY(is_slow))                                                             \
			recorder.per_process.slow_resizes++;                                       \
		void *cleared = (call);                                                            \
		if (UNLIKELY(is_slow))                                                             \
			recorder.per_process.slow_resizes--;                                       \
		cleared;                                                                           \
	})

/* Records a new block as the mode says, unless it is NULL or the thread is busy. Returns it. */
void *block_record(void *block, size_t size_bytes, const call_site *caller);

/* Counts a request against the thread's sampling gap. Returns true if it ends the gap. */
static ALWAYS_INLINE bool sample_is_due(size_t size_bytes)
{
	return UNLIKELY(__builtin_sub_overflow(this_thread.until_sample, size_bytes,
					       &this_thread.until_sample));
}

/* Records a block, which may be NULL, for which sample_is_due() returned true. */
void block_record_sample(void *block, size_t size_bytes, const call_site *caller);

/* The slow path of block_entry(). */
bucket_cache_entry *block_entry_add(thread_state *state, uint64_t key);

/* Returns the key in the thread's cache for a stack's hash and the open span. */
static ALWAYS_INLINE uint64_t block_key(const thread_state *state, uint64_t stack_key)
{
	return stack_key + state->spans.context * UINT64_C(0x9e3779b97f4a7c15);
}

/* Returns the entry that counts the stack which the thread walked last, and which has this hash. */
static ALWAYS_INLINE bucket_cache_entry *block_entry(thread_state *state, uint64_t stack_key)
{
	uint64_t key = block_key(state, stack_key);
	bucket_cache_entry *entry = bucket_cache_find(&state->caches->buckets, key);
	return LIKELY(bucket_cache_is_hit(entry, key)) ? entry : block_entry_add(state, key);
}

/* Walks the stack in a process that has an interpreter, and returns its entry. */
bucket_cache_entry *block_entry_in_script(thread_state *state, const call_site *caller,
					  size_t size_bytes);

typedef enum {
	BLOCK_OF_MALLOC,
	BLOCK_OF_BUILT_IN,    /* Of an allocator that the shadow may not have been made for. */
	BLOCK_OF_INTERPRETER, /* An object, from the hooks of the interpreter in use. */
} block_origin;

/* Records a block that is not NULL in exact mode. */
static ALWAYS_INLINE void block_record_as(void *block, size_t size_bytes, const call_site *caller,
					  block_origin origin)
{
	ENTERED(state);
	if (UNLIKELY(!state)) {
		missed_add((uintptr_t)block, size_bytes);
		return;
	}
	if (!thread_renew_stack_if_stale(state)) {
		recorder_out_of_memory();
		return;
	}
	bucket_cache_entry *entry =
		__builtin_expect(interpreter_in_use() != NULL, origin == BLOCK_OF_INTERPRETER)
			? block_entry_in_script(state, caller, size_bytes)
			: block_entry(state, unwind_key(&state->caches->unwinder, caller));

	live_block added = { (uintptr_t)block, size_bytes, LOAD(entry->bucket) };
	if (UNLIKELY(!added.bucket || !shadow_insert_as(&added, origin != BLOCK_OF_MALLOC))) {
		recorder_out_of_memory();
		return;
	}
	STORE(state->is_resizing, false);
	if (UNLIKELY(settings.checks_stacks))
		thread_check_stack(state, caller, LOAD(bucket_at(added.bucket)->node));
	bucket_cache_count(entry, size_bytes);
	temporary_watch(&state->newest, added.address, entry);
	heap_counters_allocate(&state->counters, size_bytes, 1);
	if (meter_is_on())
		meter_add(added.bucket, size_bytes);
}

/* What block_record() does in exact mode, inline for the sake of malloc. block is not NULL. */
static ALWAYS_INLINE void block_record_exactly(void *block, size_t size_bytes,
					       const call_site *caller)
{
	block_record_as(block, size_bytes, caller, BLOCK_OF_MALLOC);
}

/* The bytes and blocks that a recorded block stands for, which are more if it is a sample. */
typedef struct {
	uint64_t bytes, blocks;
} block_weight;

/* The slow paths of block_remove(). */
block_weight block_weight_of(live_block block);
void block_erase_slowly(shadow_cell *cell, live_block block);
bool block_remove_unentered(void *block, live_block *found);

/* Told of a block while it is still recorded, so that a dump of the peak can still hold it. */
typedef void removal_notice(thread_state *state, block_weight weight, uint64_t size_bytes,
			    uint64_t kept_bytes);

/*
 * Takes a block out of the shadow, with whatever pools were carved from it. If it was recorded,
 * fills *found and returns true. kept_bytes is only passed on to notice.
 */
static ALWAYS_INLINE bool block_remove(void *block, live_block *found, removal_notice *notice,
				       uint64_t kept_bytes)
{
	ENTERED(state);
	if (UNLIKELY(!state)) {
		/* Through a copy, so that the fast path can keep *found in registers. */
		live_block copy = { 0 };
		bool was_recorded = block_remove_unentered(block, &copy);
		*found = copy;
		return was_recorded;
	}
	shadow_cell *cell = shadow_find((uintptr_t)block, found);
	if (UNLIKELY(!cell)) {
		missed_remove((uintptr_t)block);
		pools_forget_unrecorded(block);
		return false;
	}
	if (meter_is_on())
		meter_subtract(found->bucket, found->size_bytes);
	if (UNLIKELY(LOAD(recorder.has_samples_or_pools))) {
		notice(state, block_weight_of(*found), found->size_bytes, kept_bytes);
		temporary_note_free_slowly(&state->newest, *found);
		block_erase_slowly(cell, *found);
	} else {
		notice(state, (block_weight){ found->size_bytes, 1 }, found->size_bytes,
		       kept_bytes);
		temporary_note_free(&state->newest, (uintptr_t)block, found->bucket);
		shadow_remove(cell, found);
	}
	return true;
}

static ALWAYS_INLINE void block_count_free(thread_state *state, block_weight weight,
					   uint64_t size_bytes, uint64_t kept_bytes)
{
	(void)size_bytes, (void)kept_bytes;
	heap_counters_release(&state->counters, weight.bytes, weight.blocks);
}

/*
 * Forgets a block, or NULL, and returns whether it was recorded. Call it before the block is freed,
 * since afterwards another thread may be handed its address.
 */
static ALWAYS_INLINE bool block_forget(void *block)
{
	/* The allocator will read the block's header; let that cache miss overlap with ours. */
	__builtin_prefetch((const void *)((uintptr_t)block - sizeof(size_t)), 1);
	live_block found;
	return block_remove(block, &found, block_count_free, 0);
}

/*
 * These go around a call that resizes a block. block_resize_begin() forgets it, and returns its
 * record. Afterwards, pass that to block_resize_failed(), which puts it back; or to
 * block_resize_done(), and record the new block.
 */
live_block block_resize_begin(void *block, size_t size_bytes);
void block_resize_failed(const live_block *old);
void block_resize_done(const live_block *old);

/* Once the phase is PHASE_CLOSED, waits until no thread is in block_remove_unentered(). */
void blocks_await_unentered(void);
