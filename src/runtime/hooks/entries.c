#include "runtime/hooks/entries.h"

#include "runtime/hooks/hooks.h"
#include "runtime/hooks/inner_calls.h"
#include "runtime/track/blocks.h"

#include <string.h>
#include <unwind.h>

__thread uintptr_t inner_calls;

typedef bool heap_visitor(const void *heap, const void *area, void *block, size_t size_bytes,
			  void *data);
typedef bool heap_walk(const void *heap, bool visits_blocks, heap_visitor *visit, void *data);

/* The personality routine of call_original(), for an exception from a function such as mi_new. */
__attribute__((used)) static _Unwind_Reason_Code leave_original(void)
{
	inner_calls = 0;
	return _URC_CONTINUE_UNWIND;
}

/* A cleanup attribute would use libgcc's routine, which fails under another unwinder. */
static NEVER_INLINE entry_result call_original(const hooked_entry *called, const word *arguments)
{
	/* 0x1b says that the address is stored as a distance of four bytes. */
	__asm__(".cfi_personality 0x1b, leave_original");
	inner_calls = PATCH_BYPASSED;
	entry_result result = called->original(arguments[0], arguments[1], arguments[2],
					       arguments[3], arguments[4], arguments[5]);
	inner_calls = ~result.first;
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
	live_block old = block_resize_begin(
		kind->does == RESIZES_INTO && block ? *(void **)block : block, size_bytes);
	void *moved = make_block(called, arguments, &result);
	if (!moved && size_bytes && kind->does != RESIZES_OR_FREES &&
	    memory_limit_give_way(size_bytes))
		moved = make_block(called, arguments, &result);
	(moved || !size_bytes || kind->does == RESIZES_OR_FREES ? block_resize_done
								: block_resize_failed)(&old);
	block_record(moved, size_bytes, caller);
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
		block_forget((void *)arguments[kind->block]);
		return call_original(called, arguments);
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
			block_record(block, string_bytes(block, kind->does), caller);
		return result;
	default:
		block = GIVING_WAY(make_block(called, arguments, &result), NULL, size_bytes);
		block_record(block,
			     kind->does == ALLOCATES_PAGES ? page_ceiling(size_bytes) : size_bytes,
			     caller);
		return result;
	}
}
