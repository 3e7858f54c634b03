#include "runtime/hooks/entries.h"

#include "runtime/core/real_functions.h"
#include "runtime/hooks/hooks.h"
#include "runtime/hooks/inner_calls.h"
#include "runtime/lifecycle/forking.h"
#include "runtime/scan/stale.h"
#include "runtime/track/blocks.h"
#include "runtime/track/built_in_checks.h"
#include "runtime/unwind/modules.h"

#include <string.h>

__thread uintptr_t inner_calls;

typedef bool heap_visitor(const void *heap, const void *area, void *block, size_t size_bytes,
			  void *data);
typedef bool heap_walk(const void *heap, bool visits_blocks, heap_visitor *visit, void *data);

_Unwind_Reason_Code entry_leave_by_exception(void)
{
	inner_calls = this_thread.built_in = 0;
	return _URC_CONTINUE_UNWIND;
}

static NEVER_INLINE entry_result call_original(const hooked_entry *called, const word *arguments)
{
	return entry_call(called, arguments[0], arguments[1], arguments[2], arguments[3],
			  arguments[4], arguments[5]);
}

/* Tells whether to record a built-in allocator's block, and gives the size that the program has. */
static ALWAYS_INLINE bool admit(built_in *owner, void *block, size_t *size_bytes)
{
	if (UNLIKELY(LOAD(owner->state) != BUILT_IN_CALLED) && !built_in_checks_note_call(owner))
		return false;
	if (LOAD(owner->counts_usable) && owner->measure) {
		inner_calls = PATCH_BYPASSED;
		*size_bytes = larger(*size_bytes, owner->measure(block));
		inner_calls = 0;
	}
	return true;
}

void entry_record(const hooked_entry *called, void *block, size_t size_bytes,
		  const call_site *caller)
{
	built_in *owner = called->owner;
	recording_mode mode = LOAD(recorder.mode);
	if (!block || mode == RECORDING_OFF || (owner && !admit(owner, block, &size_bytes)))
		return;
	if (owner && (mode == RECORDING_EXACT ? built_in_checks_are_due()
					      : size_bytes > this_thread.until_sample))
		built_in_checks_note_block(owner, block);
	if (owner && mode == RECORDING_EXACT)
		block_record_as(block, size_bytes, caller, BLOCK_OF_BUILT_IN);
	else
		block_record(block, size_bytes, caller);
}

static ALWAYS_INLINE void forget(const hooked_entry *called, void *block, uintptr_t caller_pc)
{
	if (UNLIKELY(range_holds(code_ranges.loader, caller_pc)))
		modules_note_free(block);
	this_thread.built_in = called->owner_number;
	bool was_recorded = block_forget(block);
	built_in *owner = called->owner;
	if (owner && UNLIKELY(!was_recorded || !LOAD(owner->has_freed)) && block)
		built_in_checks_note_free(owner, was_recorded);
}

entry_result entry_free(word block, word b, word c, word d, uintptr_t caller_pc,
			const hooked_entry *called)
{
	forget(called, (void *)block, caller_pc);
	entry_result result = entry_call(called, block, b, c, d, 0, 0);
	if (UNLIKELY(LOAD(recorder.wants_visit)) && called->owner && called->owner->is_malloc)
		forking_visit(caller_pc);
	return result;
}

static size_t string_bytes(const void *text, entry_effect does)
{
	if (does != COPIES_WIDE_STRING)
		return strlen(text) + 1;
	size_t length = 0;
	while (((const uint16_t *)text)[length++])
		;
	return length * sizeof(uint16_t);
}

/* Calls the original, and returns the block that it made, or NULL. */
static void *make_block(const hooked_entry *called, const word *arguments, entry_result *result)
{
	const allocator_entry *kind = called->kind;
	*result = call_original(called, arguments);
	if (kind->does != ALLOCATES_INTO && kind->does != COPIES_STRING_INTO &&
	    kind->does != RESIZES_INTO)
		return (void *)result->first;
	return (int)result->first ? NULL : *(void **)arguments[kind->block];
}

static entry_result resize(const hooked_entry *called, const word *arguments, size_t size_bytes,
			   const call_site *caller)
{
	const allocator_entry *kind = called->kind;
	void *block = (void *)arguments[kind->block];
	entry_result result;
	this_thread.built_in = called->owner_number;
	live_block old = block_resize_begin(
		kind->does == RESIZES_INTO && block ? *(void **)block : block, size_bytes);
	void *moved = make_block(called, arguments, &result);
	if (!moved && size_bytes && kind->does != RESIZES_OR_FREES &&
	    memory_limit_give_way(size_bytes))
		moved = make_block(called, arguments, &result);
	(moved || !size_bytes || kind->does == RESIZES_OR_FREES ? block_resize_done
								: block_resize_failed)(&old);
	entry_record(called, moved, size_bytes, caller);
	return result;
}

static entry_result resize_in_place(const hooked_entry *called, const word *arguments,
				    const call_site *caller)
{
	void *block = (void *)arguments[0];
	size_t least_bytes = arguments[1], extra_bytes = arguments[2];
	this_thread.built_in = called->owner_number;
	live_block old = block_resize_begin(block, least_bytes);
	entry_result result = call_original(called, arguments);
	if (result.first < least_bytes) {
		block_resize_failed(&old);
		return result;
	}
	block_resize_done(&old);
	entry_record(called, block, least_bytes + smaller(extra_bytes, result.first - least_bytes),
		     caller);
	return result;
}

static bool forget_heap_block(const void *heap, const void *area, void *block, size_t size_bytes,
			      void *data)
{
	(void)heap, (void)area, (void)data;
	/* The program has an aligned block by an address inside the one that mimalloc reports. */
	for (word at = (word)block; block && at < (word)block + size_bytes; at += at & -at)
		if (block_forget((void *)at))
			break;
	return true;
}

entry_result entry_serve(const hooked_entry *called, const word *arguments, const call_site *caller)
{
	const allocator_entry *kind = called->kind;
	size_t size_bytes =
		product_or_max(kind->count == ENTRY_NO_ARGUMENT ? 1 : arguments[kind->count],
			       arguments[kind->size]);
	entry_result result;
	void *block;
	switch (kind->does) {
	case FREES:
		return entry_free(arguments[0], arguments[1], arguments[2], arguments[3],
				  caller->pc, called);
	case MEASURES:
		STORE(called->owner->counts_usable, true);
		return call_original(called, arguments);
	case SLOW_PATH:
		built_in_checks_note_bypass(called->owner);
		return call_original(called, arguments);
	case CONTROLS:
		built_in_checks_note_operation(called->owner, (const char *)arguments[0]);
		return call_original(called, arguments);
	case KEEPS_BOOKS:
		return call_original(called, arguments);
	case RESIZES_IN_PLACE:
		return resize_in_place(called, arguments, caller);
	case DESTROYS_HEAP:
		if (called->heap_visitor && arguments[0])
			((heap_walk *)called->heap_visitor)((void *)arguments[0], true,
							    forget_heap_block, NULL);
		return call_original(called, arguments);
	case RESIZES:
	case RESIZES_OR_FREES:
	case RESIZES_INTO:
		return resize(called, arguments, size_bytes, caller);
	case COPIES_STRING:
	case COPIES_STRING_INTO:
	case COPIES_WIDE_STRING:
		block = make_block(called, arguments, &result);
		if (block && (word)block != arguments[kind->block])
			entry_record(called, block, string_bytes(block, kind->does), caller);
		return result;
	default:
		block = GIVING_WAY(make_block(called, arguments, &result), NULL, size_bytes);
		if (kind->does == ALLOCATES_PAGES)
			size_bytes = page_ceiling(size_bytes);
		else if (kind->does == ALLOCATES_AT_LEAST)
			size_bytes = result.second;
		if (block && called->owner && settings.finds_leaks)
			stale_clear_bytes(block, size_bytes);
		entry_record(called, block, size_bytes, caller);
		return result;
	}
}
