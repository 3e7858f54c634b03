/* What the classic commands share. */
#pragma once

#include "cli/run_options.h"
#include "report/classic/classic.h"

/*
 * Runs csv, json or list, which differ in how they print, and returns the exit status. Unless
 * is_series, only the first dump is read.
 */
int classic_run_table(const command *self, int argc, char **argv, bool is_series,
		      void (*print)(FILE *out, const GPtrArray *tables), GError **error);

/*
 * Returns the chosen dump as this policy sees it. A component other than NULL selects its entries.
 */
memory_ledger *classic_ledger(run_profile *profile, const policy *rules, const char *component,
			      GError **error);

/* Says on stderr if these dumps' numbers are estimates or incomplete, as stdout has no place to. */
void classic_note_coverage(const run_profile *profile, size_t first, size_t last);
