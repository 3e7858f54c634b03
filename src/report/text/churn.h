/* Prints what a run has allocated so far: calls, their rate, bytes, and the temporary share. */
#pragma once

#include "query/group.h"

#include <stdio.h>

/* The ledger's value must be VALUE_ALLOCATIONS. A top of 0 prints every row. */
void churn_print_table(FILE *out, const memory_ledger *ledger, const nesting *levels, size_t top);
void churn_print_json(FILE *out, const memory_ledger *ledger, const nesting *levels, size_t top);
