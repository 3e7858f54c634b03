/*
 * Private to the ledger: spreads a sum that the kernel gives over entries, so that their shared and
 * lazily freed bytes add up to it. No entry gets more than it has resident.
 */
#pragma once

#include "ledger/ledger.h"

/* The entries of some kinds, from one index to the ledger's end. */
typedef struct {
	memory_ledger *ledger;
	size_t first;
	unsigned kinds;
	/* The kinds among those that stand for a remainder, and so take what is missing first. */
	unsigned remainder_kinds;
} entry_set;

/* Raises or lowers the entries' sharing, pro rata, until it adds up to sum. */
void apportion_sharing(entry_set entries, sharing sum);

/* Does the same for their lazily freed bytes. */
void apportion_lazy_free(entry_set entries, uint64_t sum_bytes);

/* Returns the sharing of part_bytes out of whole_bytes, which have this sharing together. */
sharing apportion_part(sharing whole, uint64_t part_bytes, uint64_t whole_bytes);
