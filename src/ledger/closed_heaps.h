/*
 * A closed heap is one whose blocks were not seen, as that of a stripped binary's jemalloc. All of
 * a program's code shares it, so its entries lose the stacks that mapped them, and take its name.
 */
#pragma once

#include "ledger/built_in.h"
#include "ledger/profile.h"

/* Equal heaps have the same address, and last for ever. The strings are from intern(). */
struct closed_heap {
	const char *name;      /* As in "[jemalloc heap]". */
	const char *allocator; /* As in "jemalloc", or "jemalloc or mimalloc". */
	const char *module;    /* The file that holds the allocator, or NULL. */
	built_in_allocators file;
	const runtime_area *area; /* If set, there is no allocator. */
};

/* Returns the heap that stands for an area of a runtime in this module, which may be NULL. */
const closed_heap *closed_heap_of_area(const runtime_area *area, const char *module);

/*
 * Divides the entries of each bucket in the dump's RISES, and gives each part its waiter as its
 * creator. It needs no symbols.
 */
void closed_heaps_divide(memory_ledger *ledger, const buckets *table);

/*
 * Finds the closed heaps in the ledger of one process, whose buckets must be the profile's. A part
 * that has a waiter takes that stack.
 */
void closed_heaps_name(memory_ledger *ledger);
