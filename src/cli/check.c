#include "report/text/check.h"
#include "cli/run_options.h"

static int run_check(const command *self, int argc, char **argv, GError **error)
{
	g_auto(run_options) input = { .compares_runs = true,
				      .needs_lines = true,
				      .takes_all = true };
	g_autofree char *policy_name = NULL, *base_path = NULL;
	gboolean is_json = FALSE, allows_incomplete = FALSE;
	const GOptionEntry entries[] = {
		{ "policy", 'p', 0, G_OPTION_ARG_FILENAME, &policy_name,
		  "Name components by this policy, not " DEFAULT_POLICY, "POLICY" },
		{ "base", 0, 0, G_OPTION_ARG_FILENAME, &base_path,
		  "Measure increases against this old run", "RUN" },
		{ "allow-incomplete", 0, 0, G_OPTION_ARG_NONE, &allows_incomplete,
		  "Check a run even if dmprof could not see all of it", NULL },
		{ "json", 0, 0, G_OPTION_ARG_NONE, &is_json, "Print JSON, in bytes", NULL },
		MARKDOWN_OPTION,
		{ 0 },
	};
	g_auto(GStrv) arguments = run_options_parse(&input, self, entries, argc, argv, 2, 2, error);
	g_autoptr(budget) limits = arguments && command_check_format(is_json, error)
					   ? budget_load(arguments[0], error)
					   : NULL;
	if (!limits || !budget_check_base(limits, base_path != NULL, error))
		return STATUS_FAILED;
	if (limits->process && !input.process_pair)
		input.process_pair = g_strdupv((char *[]){ limits->process, NULL });
	if (!run_options_parse_value(&input, NULL, self->name, VALUE_RESIDENT, VALUE_PROPORTIONAL,
				     &input.value, error))
		return STATUS_FAILED;
	const policy *rules = run_options_load_policy(&input, policy_name, error);
	if (!rules)
		return STATUS_FAILED;
	/* A job that saves the JSON should still have the warnings in its log. */
	input.prints_warnings = !is_json;

	g_autoptr(run_profile) old =
		base_path ? run_options_open_side(&input, RUN_OLD, base_path, limits->at, error)
			  : NULL;
	g_autoptr(memory_ledger) base = old ? profile_chosen_ledger(old, rules, error) : NULL;
	if (base_path && !base)
		return STATUS_FAILED;
	g_autoptr(run_profile) new =
		run_options_open_side(&input, RUN_NEW, arguments[1], limits->at, error);
	g_autoptr(memory_ledger) ledger = new ? profile_chosen_ledger(new, rules, error) : NULL;
	if (!ledger)
		return STATUS_FAILED;
	if (!allows_incomplete && (!budget_check_complete(profile_run(new), error) ||
				   (old && !budget_check_complete(profile_run(old), error))))
		return STATUS_FAILED;
	if (!budget_apply(limits, base, ledger, rules, error) ||
	    (limits->span_count && !budget_apply_spans(limits, ledger, error)))
		return STATUS_FAILED;
	g_autoptr(leaks) found =
		limits->limits_lost
			? run_options_read_leaks(&input, new, NULL, LEAKS_OF_EVERY_PROCESS, error)
			: NULL;
	if (limits->limits_lost &&
	    (!found || !budget_apply_lost(limits, found, allows_incomplete, error)))
		return STATUS_FAILED;
	if (!allows_incomplete && !budget_check_judged(limits, error))
		return STATUS_FAILED;

	if (is_json)
		check_print_json(stdout, limits, base, ledger);
	else
		check_print_table(stdout, limits, base, ledger);
	return budget_count_broken(limits) ? STATUS_CHECK_FAILED : STATUS_OK;
}

const command check_command = {
	.name = "check",
	.arguments = "BUDGET.json RUN",
	.summary = "Fail, with status 3, if a run breaks a memory budget",
	.example = "echo '{\"limits\": {\"total\": \"200M\"}, \"increase\": {\"total\": \"5%\"}}' "
		   ">budget.json\n  dmprof check --base old budget.json new",
	.run = run_check,
};
