#include "report/text/summary.h"
#include "base/error.h"
#include "cli/grouping.h"

enum {
	OVERVIEW_TOP = 8,
};

static int run_summary(const command *self, int argc, char **argv, GError **error)
{
	g_auto(run_options) input = { .prints_warnings = true };
	grouping chosen;
	gboolean is_brief = FALSE;
	const GOptionEntry entries[] = {
		{ "brief", 0, 0, G_OPTION_ARG_NONE, &is_brief, "Print only a few lines", NULL },
		MARKDOWN_OPTION,
		{ 0 },
	};
	g_auto(GStrv) arguments =
		grouping_parse(&chosen, "kind", &input, self, entries, argc, argv, 1, error);
	if (!arguments)
		return STATUS_FAILED;
	if (is_brief && (chosen.has_levels || chosen.has_top || chosen.is_json)) {
		g_set_error(error, DMPROF_ERROR, ERROR_USAGE,
			    "--brief does not go with --by, --top or --json");
		return STATUS_FAILED;
	}

	bool is_overview = !chosen.has_levels && !chosen.is_json;
	/* Findings name lines. */
	input.needs_lines |= is_overview || chosen.is_json;
	if (is_overview && !chosen.rules &&
	    !(chosen.rules = run_options_load_policy(&input, NULL, error)))
		return STATUS_FAILED;
	g_autoptr(run_profile) profile = run_options_open(&input, arguments[0], error);
	g_autoptr(memory_ledger) ledger =
		profile ? profile_chosen_ledger(profile, chosen.rules, error) : NULL;
	if (!ledger)
		return STATUS_FAILED;

	if (is_brief)
		summary_print_brief(stdout, ledger);
	else if (is_overview)
		summary_print_overview(stdout, ledger, chosen.has_top ? chosen.top : OVERVIEW_TOP);
	else if (chosen.is_json)
		summary_print_json(stdout, ledger, &chosen.levels, chosen.top);
	else
		summary_print_table(stdout, ledger, &chosen.levels, chosen.top);
	return STATUS_OK;
}

const command summary_command = {
	.name = "summary",
	.arguments = "RUN",
	.summary = "Show where a process's memory is",
	.example = "dmprof summary --by component,function run",
	.run = run_summary,
};
