/* Divides the mappings of Go's heap by what a dump's GO_HEAP section says is in them. */
#pragma once

#include "languages/go.h"
#include "ledger/profile.h"

/*
 * Each stack of Go's profile gets an entry of kind heap, and the rest goes to Go's areas. The
 * ledger's sum stays the same.
 */
void go_heap_divide(memory_ledger *ledger, const buckets *table);

/* Adds up a value of the entries for which ledger_entry_is_go() holds. */
int64_t go_heap_charged(const memory_ledger *ledger, value_id value);

/* Tells whether an entry is Go's objects that are charged to a stack. */
static inline bool ledger_entry_is_go(const ledger_entry *entry)
{
	return entry->kind == KIND_HEAP &&
	       g_strcmp0(entry->details->mapped_path, go_runtime.areas[GO_AREA_HEAP].name) == 0;
}

/* Whether it rises between two collections in a program that keeps nothing, too. */
bool go_heap_awaits_collection(const memory_ledger *ledger, const ledger_entry *entry);
