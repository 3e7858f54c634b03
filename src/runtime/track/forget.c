#include "runtime/track/forget.h"

#include "runtime/core/free_filter.h"
#include "runtime/track/blocks.h"
#include "runtime/track/regions.h"

static atomic_bool is_forgetting;

static void forget_counts(void)
{
	for (thread_state *state = threads_newest(); state; state = LOAD(state->older))
		for (size_t i = 0; i < BUCKET_CACHE_ENTRIES; i++)
			if (LOAD(state->bucket_cache[i].bucket))
				RESET(state->bucket_cache[i]);
	for (uint32_t number = 1; number <= table_last(&bucket_table); number++) {
		bucket_record *record = bucket_at(number);
		*record = (bucket_record){ .node = LOAD(record->node), .tag = record->tag };
	}
	heap_counters_forget();
}

bool forget_all_records(void)
{
	if (!process.can_watch || process.has_given_way)
		return false;
	/* For this moment, the flag that closes the tables for good keeps all threads out. */
	is_forgetting = process.has_given_way = true;
	bool is_alone = threads_await_leaving();
	if (is_alone) {
		blocks_await_unentered();
		shadow_clear();
		free_filter_clear();
		regions_forget();
		forget_counts();
		sampler.is_dense = recorder.has_sampled = false;
		recorder.has_samples_or_pools = recorder.has_pools;
	}
	process.has_given_way = false;
	is_forgetting = false;
	return is_alone;
}

void forget_after_fork(void)
{
	if (atomic_exchange(&is_forgetting, false))
		process.has_given_way = false;
}
