#include "analysis/diff.h"
#include "cli/grouping.h"
#include "report/text/diff.h"

static int run_diff(const command *self, int argc, char **argv, GError **error)
{
	g_auto(run_options) input = { .compares_runs = true,
				      .needs_lines = true,
				      .prints_warnings = true };
	grouping chosen;
	const GOptionEntry entries[] = { MARKDOWN_OPTION, { 0 } };
	g_auto(GStrv) arguments = grouping_parse(&chosen, "kind,function", &input, self, entries,
						 argc, argv, 2, error);
	if (!arguments)
		return STATUS_FAILED;

	g_autoptr(run_profile) old =
		run_options_open_side(&input, RUN_OLD, arguments[0], NULL, error);
	g_autoptr(run_profile) new =
		old ? run_options_open_side(&input, RUN_NEW, arguments[1], NULL, error) : NULL;
	g_autoptr(memory_ledger) before =
		new ? profile_chosen_ledger(old, chosen.rules, error) : NULL;
	g_autoptr(memory_ledger) after =
		before ? profile_chosen_ledger(new, chosen.rules, error) : NULL;
	if (!after)
		return STATUS_FAILED;
	if (g_str_equal(before->dump->path, after->dump->path))
		g_message("both are %s; choose two dumps with --at OLD,NEW", after->dump->path);

	g_autoptr(group) change = diff_ledgers(before, after, &chosen.levels,
					       chosen.is_json ? KINDS_ALL : KINDS_PROGRAM);
	group_keep_top(change, chosen.top);
	if (chosen.is_json)
		diff_print_json(stdout, before, after, change);
	else
		diff_print_table(stdout, before, after, change, &chosen.levels);
	return STATUS_OK;
}

const command diff_command = {
	.name = "diff",
	.arguments = "OLD-RUN NEW-RUN",
	.summary = "Show what changed between two dumps",
	.example = "dmprof diff --by function old new\n  dmprof diff --at first,peak run run",
	.run = run_diff,
};
