#include "report/text/growth.h"
#include "cli/grouping.h"
#include "cli/progress.h"
#include "report/words.h"

static int run_growth(const command *self, int argc, char **argv, GError **error)
{
	g_auto(run_options) input = { .is_first_dump = true,
				      .starts_series = true,
				      .needs_lines = true,
				      .prints_warnings = true };
	grouping chosen;
	const GOptionEntry entries[] = { MARKDOWN_OPTION, { 0 } };
	g_auto(GStrv) arguments =
		grouping_parse(&chosen, "function", &input, self, entries, argc, argv, 1, error);
	g_autoptr(run_profile) profile =
		arguments ? run_options_open(&input, arguments[0], error) : NULL;
	if (!profile)
		return STATUS_FAILED;

	const run *files = profile_run(profile);
	g_autoptr(time_series) table_sums = series_new(&(query){
		input.value, chosen.levels, .callers = CALLERS_BY_FUNCTION, .is_selective = true });
	g_autoptr(time_series) finding_sums = findings_series_new(files, input.value);
	g_autoptr(memory_ledger) last = NULL;
	g_autoptr(GArray) indexes = growth_read(profile, files->chosen, chosen.rules,
						(time_series *[]){ table_sums, finding_sums }, 2,
						&last, progress_show, error);
	if (!indexes) {
		run_options_warn(words_of_run(files));
		return STATUS_FAILED;
	}
	growth *trends = findings_judge(finding_sums, files, indexes);
	g_autoptr(GPtrArray) findings = findings_collect(last, trends, GROWTH_FINDINGS);
	growth_free(trends);
	if (chosen.levels.count == 2 && chosen.levels.by[0] == DIMENSION_CALLER_SOURCE &&
	    chosen.levels.by[1] == DIMENSION_FUNCTION)
		findings_drop_command(findings, "growth --by caller-source,function");
	if (input.value == VALUE_VIRTUAL)
		findings_drop_command(findings, "growth --value virtual");
	g_autoptr(growth) found = growth_judge(table_sums, files, indexes, 0);
	growth_keep_top(found, chosen.top, chosen.has_top || chosen.is_json);
	(chosen.is_json ? growth_print_json : growth_print_table)(stdout, found, last, findings);
	return STATUS_OK;
}

const command growth_command = {
	.name = "growth",
	.arguments = "RUN",
	.summary = "Show what keeps growing over a run, and how fast",
	.example = "dmprof growth --by function,source run",
	.run = run_growth,
};
