/* Prints the result of dmprof diff. change is what diff_ledgers returned for the two ledgers. */
#pragma once

#include "query/group.h"

#include <stdio.h>

void diff_print_table(FILE *out, const memory_ledger *before, const memory_ledger *after,
		      const group *change, const nesting *levels);
void diff_print_json(FILE *out, const memory_ledger *before, const memory_ledger *after,
		     const group *change);

/* Prints one line with a ledger's dump, size and time, after its role, such as "old". */
void diff_print_side(FILE *out, const char *role, const memory_ledger *ledger);

/* Prints the caveats of both ledgers, and of comparing them, once each. before may be NULL. */
void diff_print_caveats(FILE *out, const memory_ledger *before, const memory_ledger *after);
