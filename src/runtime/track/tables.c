#include "runtime/track/tables.h"

#include "capture/sys/arena.h"
#include "runtime/core/allocator.h"
#include "runtime/core/built_ins.h"
#include "runtime/core/free_filter.h"
#include "runtime/core/lock.h"
#include "runtime/track/blocks.h"

bool tables_create(void)
{
	arena_open();
	interpreters_start();
	return unwind_rules_start() &&
	       shadow_start(allocator_is_glibc() && !built_ins_are_usable()) &&
	       stack_tree_start() && buckets_start();
}

static void clear_threads(void)
{
	for (thread_state *state = threads_newest(); state; state = LOAD(state->older)) {
		state->caches = NULL;
		RESET(state->spans);
		RESET(state->newest);
		RESET(state->waiter);
		state->creator = 0;
		RESET(state->scripts);
	}
	heap_counters_forget();
	unwind_forget_stacks();
}

/* Hooks change the pools, the regions and the rules under their locks, without entering. */
static void clear_roots(void)
{
	extern INTERNAL table_root __start_dmprof_roots[], __stop_dmprof_roots[];
	LOCKED(LOCK_POOL_BACKLOG);
	LOCKED(LOCK_REGIONS);
	LOCKED(LOCK_MODULES);
	for (table_root *root = __start_dmprof_roots; root < __stop_dmprof_roots; root++)
		arena_clear(root->start, root->size_bytes);
}

bool tables_release(void)
{
	process.phase = PHASE_CLOSED;
	if (!threads_await_leaving())
		return false;
	blocks_await_unentered();
	LOCKED(LOCK_RECORDER);
	arena_close();
	pools_run_locked(clear_roots);
	clear_threads();
	free_filter_clear();
	sampler.is_dense = sampler.is_thinned = false;
	recorder.has_sampled = recorder.has_pools = recorder.has_samples_or_pools = false;
	recorder.is_metered = false;
	recorder.select_hooks(RECORDING_OFF);
	arena_unmap();
	return true;
}
