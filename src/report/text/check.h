/* Prints the result of dmprof check. The budget must have been applied, and base may be NULL. */
#pragma once

#include "analysis/budget.h"

#include <stdio.h>

/* Prints each item's use of its allowance, and the largest functions of each broken one. */
void check_print_table(FILE *out, const budget *limits, const memory_ledger *base,
		       const memory_ledger *ledger);

/* Prints the same facts as one JSON object, in bytes. */
void check_print_json(FILE *out, const budget *limits, const memory_ledger *base,
		      const memory_ledger *ledger);
