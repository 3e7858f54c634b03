/* Serves a call of any function in format/allocator_entries.h, by what the table says it does. */
#pragma once

#include "format/allocators.h"
#include "runtime/core/runtime.h"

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
} hooked_entry;

/* Calls the original, and records what it did. arguments[ENTRY_NO_ARGUMENT] is 0. */
entry_result entry_serve(const hooked_entry *called, const word *arguments,
			 const call_site *caller);
