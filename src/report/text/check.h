/* The forms of dmprof check, for a budget that has been applied. base may be NULL. */
#pragma once

#include "analysis/budget.h"

#include <stdio.h>

void check_print_table(FILE *out, const budget *limits, const memory_ledger *base,
		       const memory_ledger *ledger);
void check_print_json(FILE *out, const budget *limits, const memory_ledger *base,
		      const memory_ledger *ledger);
