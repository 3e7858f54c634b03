#include "report/text/growth.h"
#include "cli/grouping.h"
#include "cli/progress.h"
#include "report/run_warnings.h"

static int run_growth(const command *self, int argc, char **argv, GError **error)
{
	g_auto(run_options) input = { .is_first_dump = true,
				      .starts_series = true,
				      .needs_lines = true,
				      .prints_warnings = true };
	grouping chosen;
	g_auto(GStrv) arguments =
		grouping_parse(&chosen, "function", &input, self, NULL, argc, argv, 1, error);
	g_autoptr(run_profile) profile =
		arguments ? run_options_open(&input, arguments[0], error) : NULL;
	g_autoptr(growth) found =
		profile ? growth_read(profile, &chosen.levels, chosen.rules, progress_show, error)
			: NULL;
	if (profile && !found)
		run_options_warn(run_warnings(profile_run(profile)));
	if (!found)
		return STATUS_FAILED;

	growth_keep_top(found, chosen.top, chosen.has_top || chosen.is_json);
	if (chosen.is_json)
		growth_print_json(stdout, found);
	else
		growth_print_table(stdout, found, &chosen.levels);
	return STATUS_OK;
}

const command growth_command = {
	.name = "growth",
	.arguments = "RUN",
	.summary = "Show what keeps growing over a run, and how fast",
	.example = "dmprof growth --by function,source run",
	.run = run_growth,
};
