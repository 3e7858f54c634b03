#include "report/text/churn.h"
#include "cli/grouping.h"

static int run_churn(const command *self, int argc, char **argv, GError **error)
{
	g_auto(run_options) input = { .value = VALUE_ALLOCATIONS,
				      .has_fixed_value = true,
				      .needs_lines = true,
				      .prints_warnings = true };
	grouping chosen;
	g_auto(GStrv) arguments =
		grouping_parse(&chosen, "function", &input, self, NULL, argc, argv, 1, error);
	g_autoptr(run_profile) profile =
		arguments ? run_options_open(&input, arguments[0], error) : NULL;
	g_autoptr(memory_ledger) ledger =
		profile ? profile_chosen_ledger(profile, chosen.rules, error) : NULL;
	if (!ledger)
		return STATUS_FAILED;

	(chosen.is_json ? churn_print_json : churn_print_table)(stdout, ledger, &chosen.levels,
								chosen.top);
	return STATUS_OK;
}

const command churn_command = {
	.name = "churn",
	.arguments = "RUN",
	.summary = "Show the calls that allocate most often",
	.example = "dmprof churn --by caller-source run",
	.run = run_churn,
};
