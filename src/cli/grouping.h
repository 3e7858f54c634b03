/* The options of the commands that print a grouping: --by, --value, --policy, --top and --json. */
#pragma once

#include "cli/run_options.h"
#include "ledger/dimension.h"

#define GROUPING_DEFAULT_TOP 20

typedef struct {
	nesting levels;
	bool has_levels, has_top; /* Whether the user gave them. */
	size_t top;               /* 0 for all rows, which is the default in JSON. */
	bool is_json;
	const policy *rules; /* NULL if none was named and the levels need none. */
} grouping;

/*
 * Like run_options_parse, but also takes these options and fills in chosen. It loads the policy,
 * and sets input->needs_lines if the levels need it. default_levels is written as for --by.
 * They are JSON's; a table for people has caller in the place of function.
 */
GStrv grouping_parse(grouping *chosen, const char *default_levels, run_options *input,
		     const command *self, const GOptionEntry *entries, int argc, char **argv,
		     unsigned argument_count, GError **error);
