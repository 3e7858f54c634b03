/* The difference between two ledgers, by names that mean the same in both. */
#pragma once

#include "ledger/group.h"

/* Every kind of memory but the profiler's own. */
#define KINDS_PROGRAM (KINDS_ALL & ~KINDS(KIND_PROFILER))

/*
 * Returns after minus before, for the entries in this mask of KINDS, without unchanged rows. In a
 * module that was rebuilt, the unnamed functions are one row, and lines that moved are listed under
 * their new numbers.
 */
group *diff_ledgers(const memory_ledger *before, const memory_ledger *after, const nesting *levels,
		    unsigned kinds);

/*
 * A group_label whose names stay the same from dump to dump, because it leaves out the addresses of
 * mappings. It does not use data.
 */
const char *diff_lasting_label(void *data, dimension by, const memory_ledger *ledger,
			       const ledger_entry *entry);
