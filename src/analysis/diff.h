/* The difference between two ledgers, by names that mean the same in both. */
#pragma once

#include "query/group.h"

/*
 * Returns after minus before, in after's value and for the kinds of a query, without unchanged
 * rows. In a module that was rebuilt, the unnamed functions are one row, and lines that moved are
 * listed under their new numbers.
 */
group *diff_ledgers(const memory_ledger *before, const memory_ledger *after, const nesting *levels,
		    unsigned kinds);
