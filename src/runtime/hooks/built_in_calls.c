#include "runtime/hooks/built_in_calls.h"

#include "runtime/core/free_filter.h"
#include "runtime/hooks/hooks.h"
#include "runtime/patch/flow.h"
#include "runtime/track/blocks.h"

static entry_result hook_any(word a, word b, word c, word d, word e, const hooked_entry *called)
{
	return entry_serve(called, (word[]){ a, b, c, d, e, 0, 0 }, &CALLER());
}

/* Serves the entries that allocate as many bytes as their first argument says. */
static entry_result hook_allocate(word size_bytes, word b, word c, word d, word e,
				  const hooked_entry *called)
{
	if (UNLIKELY(LOAD(recorder.is_limited) || settings.finds_leaks))
		return entry_serve(called, (word[]){ size_bytes, b, c, d, e, 0, 0 }, &CALLER());
	entry_result result = entry_call(called, size_bytes, b, c, d, e, 0);
	const built_in *owner = called->owner;
	if (LOAD(recorder.mode) == RECORDING_SAMPLED && LOAD(owner->state) == BUILT_IN_CALLED &&
	    !LOAD(owner->counts_usable) && size_bytes <= this_thread.until_sample) {
		this_thread.until_sample -= size_bytes;
		return result;
	}
	entry_record(called, (void *)result.first, size_bytes, &CALLER());
	return result;
}

static entry_result hook_free(word block, word b, word c, word d, word e,
			      const hooked_entry *called)
{
	if (sampler.is_dense || LOAD(recorder.has_pools) || LOAD(recorder.wants_visit) ||
	    free_filter_may_hold(block))
		return entry_free(block, b, c, d, CALLER_PC(), called);
	return entry_call(called, block, b, c, d, e, 0);
}

static entry_result hook_measure(word block, word b, word c, word d, word e,
				 const hooked_entry *called)
{
	if (UNLIKELY(!LOAD(called->owner->counts_usable)))
		STORE(called->owner->counts_usable, true);
	return entry_call(called, block, b, c, d, e, 0);
}

/* Serves a call whose caller may rely on any register but that of the result. */
static void hook_keeping_registers(const void *context, const word *arguments, word *const *results,
				   const call_site *caller)
{
	const hooked_entry *called = context;
	entry_result result = entry_serve(called, arguments, caller);
	if (called->kind->does != FREES && called->kind->does != DESTROYS_HEAP)
		*results[0] = result.first;
	if (called->kind->does == ALLOCATES_AT_LEAST)
		*results[1] = result.second;
}

void built_in_calls_choose_hook(const hooked_entry *entry, patch *target)
{
	const allocator_entry *kind = entry->kind;
	if (kind->does == SLOW_PATH ||
	    kind == &allocator_entries[ENTRY_mi_heap_recalloc_aligned_at] ||
	    !flow_calls_out(target->entry)) {
		target->keeps_registers = true;
		target->replacement = (void *)hook_keeping_registers;
	} else if (kind->does == ALLOCATES && kind->size == 0 && kind->count == ENTRY_NO_ARGUMENT) {
		target->replacement = (void *)hook_allocate;
	} else {
		target->replacement = (void *)(kind->does == FREES      ? hook_free
					       : kind->does == MEASURES ? hook_measure
									: hook_any);
	}
}
