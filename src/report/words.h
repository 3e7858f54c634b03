/* Findings, and dmprof's own memory, as text for people. */
#pragma once

#include "findings/findings.h"

/* Returns a new array with each finding as one paragraph, and frees the findings. */
GPtrArray *words_of_findings(GPtrArray *findings);

/* Likewise for what the run lacks as a whole. */
GPtrArray *words_of_run(const run *files);

/* Returns "; dmprof adds 2.0 MiB", to follow the program's size, or "" if it adds nothing. */
char *words_of_overhead(const memory_ledger *ledger);
