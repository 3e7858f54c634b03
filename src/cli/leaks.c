#include "report/text/leaks.h"
#include "cli/grouping.h"

static int run_leaks(const command *self, int argc, char **argv, GError **error)
{
	g_auto(run_options) input = { .needs_lines = true,
				      .prints_warnings = true,
				      .has_fixed_value = true,
				      .finds_scans = true };
	grouping chosen;
	g_auto(GStrv) arguments =
		grouping_parse(&chosen, "function", &input, self, NULL, argc, argv, 1, error);
	if (!arguments)
		return STATUS_FAILED;
	input.value = VALUE_RESIDENT;
	input.scan = g_strcmp0(input.process, SERVICE_LABEL) == 0 ? SCAN_IGNORED : SCAN_NEEDED;
	g_autoptr(run_profile) profile = run_options_open(&input, arguments[0], error);
	bool is_dump_given = input.at || !g_file_test(arguments[0], G_FILE_TEST_IS_DIR);
	leaks_scope scope = is_dump_given ? LEAKS_OF_CHOICE : LEAKS_WITH_LIVE_HOLDERS;
	g_autoptr(leaks) found =
		profile ? run_options_read_leaks(&input, profile, chosen.rules, scope, error)
			: NULL;
	if (!found)
		return STATUS_FAILED;

	if (chosen.is_json)
		leaks_print_json(stdout, found, &chosen.levels, chosen.top);
	else
		leaks_print_table(stdout, found, &chosen.levels, chosen.top,
				  !chosen.has_levels && !chosen.has_top);
	return STATUS_OK;
}

const command leaks_command = {
	.name = "leaks",
	.arguments = "RUN",
	.summary = "Show which blocks are lost, and what holds the rest",
	.example = "dmprof record --leaks -o run -- ./server\n  dmprof leaks run",
	.run = run_leaks,
};
