/*
 * The output of the six classic commands, in the layouts of Chromium's analyzer, trailing spaces
 * and all. Scripts read them, so they do not change.
 */
#pragma once

#include "classic/table.h"

#include <stdio.h>

/* These print the components of each dump. tables holds a table for each policy. */
void classic_print_csv(FILE *out, const GPtrArray *tables);
void classic_print_json(FILE *out, const GPtrArray *tables);
void classic_print_list(FILE *out, const GPtrArray *tables);

/* Prints the ledger's resident bytes, grouped by their innermost depth + 1 frames. */
void classic_print_expand(FILE *out, const memory_ledger *ledger, uint64_t depth);

/*
 * Prints the ledger as a gperftools text profile. for_pipe puts 8 bytes before it, which Go's pprof
 * discards when it reads from a pipe. overlaps is true for the rows that a classic policy sees.
 */
void classic_print_pprof(FILE *out, const memory_ledger *ledger, bool overlaps, bool for_pipe);

/* Prints each row of the dump, followed by the function names of its stack. */
void classic_print_stacktrace(FILE *out, const run_profile *profile, const dump *loaded);
