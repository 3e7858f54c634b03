/* The forms of dmprof check, for a budget that has been applied. base may be NULL. */
#pragma once

#include "analysis/budget.h"

#include <stdio.h>

void check_print_table(FILE *out, const budget *limits, const ledger *base, const ledger *book);
void check_print_json(FILE *out, const budget *limits, const ledger *base, const ledger *book);
