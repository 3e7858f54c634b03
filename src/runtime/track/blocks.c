#include "runtime/track/blocks.h"

#include "runtime/core/lock.h"
#include "runtime/track/peak.h"

block_weight block_weight_of(live_block block)
{
	uint8_t rate = bucket_at(block.bucket)->tag.rate;
	double weight = rate ? sampler_weight(rate, block.size_bytes) : 1;
	return (block_weight){ round_estimate(to_estimate(weight, block.size_bytes)),
			       round_estimate(to_estimate(weight, 1)) };
}

static bool insert(const live_block *block)
{
	return sampler_trims_shadow() ? sampler_insert(block) : shadow_insert(block);
}

void block_erase_slowly(shadow_cell *cell, live_block block)
{
	pools_forget_range(block.address, block.size_bytes);
	if (!sampler_trims_shadow() || !lock_may_take(LOCK_SAMPLES))
		shadow_remove(cell, &block);
	else
		sampler_remove(cell, &block);
}

bucket_cache_entry *block_entry_add(thread_state *state, uint64_t key)
{
	uint32_t node = thread_node(state);
	return bucket_cache_put(&state->caches->buckets, key,
				bucket_of(node, (bucket_tag){ .context = state->spans.context }));
}

bucket_cache_entry *block_entry_in_script(thread_state *state, const call_site *caller,
					  size_t size_bytes)
{
	thread_unwinder *native = &state->caches->unwinder;
	const interpreter_table *reader = interpreter_in_use();
	uint64_t script_key =
		scripts_walk(&state->scripts, reader, native, caller, WALK_EVERY_BLOCK);
	uint64_t outer_key = thread_or_waiter_key(state, script_key);
	if (UNLIKELY(!script_key))
		return block_entry(state, outer_key + unwind_key(native, caller));
	uint64_t short_key =
		reader->frames.short_key(state->scripts.stack, native, caller, size_bytes);
	if (LIKELY(short_key)) {
		uint64_t key = block_key(state, short_key);
		bucket_cache_entry *entry = bucket_cache_find(&state->caches->buckets, key);
		if (LIKELY(bucket_cache_is_hit(entry, key)))
			return entry;
	}
	return block_entry(state, reader->frames.sure_key(state->scripts.stack, native, caller));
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
			     thread_bucket(state, caller, (bucket_tag){ .rate = rate }) };
	if (!added.bucket || !insert(&added)) {
		recorder_out_of_memory();
		return;
	}
	double weight = sampler_weight(rate, size_bytes);
	bucket_at(added.bucket)->blocks += to_estimate(weight, 1);
	bucket_at(added.bucket)->bytes += to_estimate(weight, size_bytes);
	temporary_watch_sample(&state->newest, added.address);
	block_weight worth = block_weight_of(added);
	heap_counters_allocate(&state->counters, worth.bytes, worth.blocks);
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

/* A signal handler that interrupted the runtime, or libc on the runtime's behalf, frees a block. */
bool block_remove_unentered(void *block, live_block *found)
{
	recorder.per_process.unentered_removals++;
	shadow_cell *cell = process_has_tables() ? shadow_find((uintptr_t)block, found) : NULL;
	if (cell)
		block_erase_slowly(cell, *found);
	else
		pools_forget_unrecorded(block);
	missed_remove((uintptr_t)block);
	recorder.per_process.unentered_removals--;
	return cell;
}

void blocks_await_unentered(void)
{
	while (recorder.per_process.unentered_removals > 0)
		system_sleep(MILLISECOND / 10);
}

static ALWAYS_INLINE void prepare_resize(thread_state *state, block_weight weight,
					 uint64_t size_bytes, uint64_t kept_bytes)
{
	(void)weight;
	temporary_settle(&state->newest);
	/* The counters hear of the change only afterwards, which is too late for a large fall. */
	int64_t change_bytes = (int64_t)smaller(kept_bytes, size_bytes) - (int64_t)size_bytes;
	if (change_bytes < state->counters.lowest_bytes) {
		peak_watch(peak_heap_source(change_bytes), change_bytes);
		peak_watch(peak_heap_source(change_bytes), -change_bytes);
	}
	if (size_bytes >= SLOW_COPY_BYTES)
		peak_await_capture();
	if (kept_bytes)
		missed_begin_resize(state);
}

live_block block_resize_begin(void *block, size_t size_bytes)
{
	/* It counts while it waits for one dump, or the next could begin before it has woken. */
	bool may_wait = size_bytes >= SLOW_COPY_BYTES;
	if (may_wait)
		recorder.per_process.slow_resizes++;
	live_block old;
	if (!block_remove(block, &old, prepare_resize, size_bytes))
		old = (live_block){ 0 };
	if (old.size_bytes >= SLOW_COPY_BYTES)
		recorder.per_process.slow_resizes++;
	if (may_wait)
		recorder.per_process.slow_resizes--;
	return old;
}

static void end_resize(const live_block *old)
{
	if (old->size_bytes >= SLOW_COPY_BYTES)
		recorder.per_process.slow_resizes--;
}

void block_resize_failed(const live_block *old)
{
	end_resize(old);
	ENTERED(state);
	if (!state || !bucket_exists(old->bucket))
		return;
	insert(old);
	if (meter_is_on())
		meter_add(old->bucket, old->size_bytes);
	temporary_take_back(&state->newest, *old);
	STORE(state->is_resizing, false);
}

void block_resize_done(const live_block *old)
{
	end_resize(old);
	ENTERED(state);
	if (!state || !bucket_exists(old->bucket))
		return;
	/* This does not flush, so that a block which grows is not taken for a fall in memory. */
	block_weight worth = LOAD(recorder.has_sampled) ? block_weight_of(*old)
							: (block_weight){ old->size_bytes, 1 };
	heap_counters_change(&state->counters, -(int64_t)worth.bytes, -(int64_t)worth.blocks);
}
