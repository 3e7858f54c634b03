/* The forms of dmprof summary. Each takes a classified ledger; a top of 0 shows all rows. */
#pragma once

#include "ledger/dimension.h"

#include <stdio.h>

/* Kinds, the largest components and functions, and advice. */
void summary_print_overview(FILE *out, const memory_ledger *ledger, size_t top);

/* A few lines, for the end of a recording. */
void summary_print_brief(FILE *out, const memory_ledger *ledger);

void summary_print_table(FILE *out, const memory_ledger *ledger, const nesting *levels, size_t top);
void summary_print_json(FILE *out, const memory_ledger *ledger, const nesting *levels, size_t top);
