/* The forms of dmprof diff. change is from diff_ledgers. */
#pragma once

#include "ledger/group.h"

#include <stdio.h>

void diff_print_table(FILE *out, const memory_ledger *before, const memory_ledger *after,
		      const group *change, const nesting *levels);
void diff_print_json(FILE *out, const memory_ledger *before, const memory_ledger *after,
		     const group *change);

/* A line that says which dump has this role, such as "old". */
void diff_print_side(FILE *out, const char *role, const memory_ledger *ledger);

/* The caveats of one ledger, or of two and of comparing them. before may be NULL. */
void diff_print_caveats(FILE *out, const memory_ledger *before, const memory_ledger *after);
