/*
 * Prints the result of dmprof summary. Each function takes a ledger of the run's chosen dump,
 * classified if components are shown. top limits the rows at each level, and 0 shows them all.
 */
#pragma once

#include "ledger/dimension.h"

#include <stdio.h>

/*
 * Prints the default screen: the user's own lines, kinds, components, functions, processes and
 * advice.
 */
void summary_print_overview(FILE *out, const memory_ledger *ledger, size_t top);

/* Prints the few lines that dmprof record ends with. */
void summary_print_brief(FILE *out, const memory_ledger *ledger);

/* These print the ledger grouped by levels, as a table for people or as one JSON object. */
void summary_print_table(FILE *out, const memory_ledger *ledger, const nesting *levels, size_t top);
void summary_print_json(FILE *out, const memory_ledger *ledger, const nesting *levels, size_t top);
