/* The difference between two ledgers, by names that mean the same in both. */
#pragma once

#include "ledger/group.h"

/* What a program answers for. */
#define KINDS_PROGRAM (KINDS_ALL & ~KINDS(KIND_PROFILER))

/*
 * after less before, of these KINDS, without the rows that did not change. In a module that was
 * rebuilt, the unnamed functions are one row, and lines that moved go by their new numbers.
 */
group *diff_ledgers(const memory_ledger *before, const memory_ledger *after, const nesting *levels,
		    unsigned kinds);

/* A group_label that holds no mapping's address, which changes even within a run. Takes no data. */
const char *diff_lasting_label(void *data, dimension by, const memory_ledger *ledger,
			       const ledger_entry *entry);
