/* Serves a call of any function in format/allocator_entries.h, by what the table says it does. */
#pragma once

#include "format/allocators.h"
#include "runtime/core/built_ins.h"
#include "runtime/core/this_thread.h"
#include "runtime/hooks/inner_calls.h"

#include <unwind.h>

typedef uintptr_t word;

/* Both of the registers that a function can return its result in. */
typedef struct {
	word first, second;
} entry_result;

typedef entry_result entry_function(word, word, word, word, word, word);

typedef struct {
	entry_function *original;
	const allocator_entry *kind;
	void *heap_visitor; /* For DESTROYS_HEAP, that allocator's mi_heap_visit_blocks; or NULL. */
	built_in *owner;    /* NULL for a function of the shared allocator that defines malloc. */
	uint8_t owner_number;
} hooked_entry;

/* The personality routine of entry_call(), for an exception from a function such as mi_new. */
INTERNAL _Unwind_Reason_Code entry_leave_by_exception(void);

/* Calls the original so that the allocator's calls of its own entries pass the hooks by. */
static ALWAYS_INLINE entry_result entry_call(const hooked_entry *called, word a, word b, word c,
					     word d, word e, word f)
{
	this_thread.built_in = called->owner_number;
	inner_calls = PATCH_BYPASSED;
	/*
	 * A cleanup attribute would use libgcc's routine, which fails under another unwinder. 0x1b
	 * says that the address is stored as a distance of four bytes.
	 */
	__asm__(".cfi_personality 0x1b, entry_leave_by_exception");
	entry_result result = called->original(a, b, c, d, e, f);
	inner_calls = ~result.first;
	this_thread.built_in = 0;
	return result;
}

/* Records a block, or NULL, that an entry has returned. */
void entry_record(const hooked_entry *called, void *block, size_t size_bytes,
		  const call_site *caller);

/* Serves an entry that frees its first argument. */
entry_result entry_free(word block, word b, word c, word d, uintptr_t caller_pc,
			const hooked_entry *called);

/* Calls the original, and records what it did. arguments[ENTRY_NO_ARGUMENT] is 0. */
entry_result entry_serve(const hooked_entry *called, const word *arguments,
			 const call_site *caller);
