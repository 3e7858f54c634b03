/*
 * The output of the six classic commands, in the layouts of Chromium's analyzer, trailing spaces
 * and all. Scripts read them, so they do not change.
 */
#pragma once

#include "ledger/series.h"

#include <stdio.h>

/* tables holds a series for each policy. */
void classic_print_csv(FILE *out, const GPtrArray *tables);
void classic_print_json(FILE *out, const GPtrArray *tables);
void classic_print_list(FILE *out, const GPtrArray *tables);

/* The ledger's resident bytes by their innermost depth + 1 frames. */
void classic_print_expand(FILE *out, const memory_ledger *ledger, uint64_t depth);

/* The text profile of gperftools. for_pipe puts first the 8 bytes that Go's pprof throws away. */
void classic_print_pprof(FILE *out, const memory_ledger *ledger, bool for_pipe);

void classic_print_stacktrace(FILE *out, const run_profile *profile, const dump *loaded);
