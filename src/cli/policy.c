#include "base/error.h"
#include "cli/installed.h"
#include "cli/progress.h"
#include "cli/run_options.h"
#include "report/text/policy_tools.h"

static int run_suggest(const command *self, int argc, char **argv, GError **error)
{
	g_auto(run_options) input = { .needs_lines = true };
	g_auto(GStrv) arguments = run_options_parse(&input, self, NULL, argc, argv, 1, 1, error);
	g_autoptr(run_profile) profile =
		arguments ? run_options_open(&input, arguments[0], error) : NULL;
	g_autoptr(memory_ledger) ledger =
		profile ? profile_chosen_ledger(profile, NULL, error) : NULL;
	g_autoptr(GArray) rules = ledger ? policy_suggest(ledger, error) : NULL;
	if (!rules)
		return STATUS_FAILED;
	policy_print_suggestion(stdout, ledger, rules);
	return STATUS_OK;
}

static int run_lint(const command *self, int argc, char **argv, GError **error)
{
	g_auto(run_options) input = { .needs_lines = true };
	g_auto(GStrv) arguments = run_options_parse(&input, self, NULL, argc, argv, 1, 2, error);
	g_autofree char *folder = installed_policy_folder();
	g_autoptr(policy) rules =
		arguments ? policy_load_leniently(folder, arguments[0], error) : NULL;
	if (!rules)
		return STATUS_FAILED;

	bool tries_run = arguments[1] && !*policy_problems(rules);
	if (arguments[1] && !tries_run)
		g_message("%s is not tried until the policy loads", arguments[1]);
	g_autoptr(run_profile) profile =
		tries_run ? run_options_open(&input, arguments[1], error) : NULL;
	g_autoptr(policy_fit) fit =
		profile ? policy_fit_measure(profile, rules, progress_show, error) : NULL;
	progress_clear();
	if (tries_run && !fit)
		return STATUS_FAILED;

	g_autoptr(GPtrArray) findings = policy_lint(rules);
	policy_print_lint(stdout, rules, findings, fit);
	return findings->len ? STATUS_CHECK_FAILED : STATUS_OK;
}

static int run_explain(const command *self, int argc, char **argv, GError **error)
{
	g_auto(run_options) input = { .needs_lines = true };
	g_auto(GStrv) arguments = run_options_parse(&input, self, NULL, argc, argv, 3, 3, error);
	const policy *rules =
		arguments ? run_options_load_policy(&input, arguments[0], error) : NULL;
	g_autoptr(run_profile) profile =
		rules ? run_options_open(&input, arguments[1], error) : NULL;
	g_autoptr(memory_ledger) ledger =
		profile ? profile_chosen_ledger(profile, rules, error) : NULL;
	g_autoptr(GPtrArray) explanations =
		ledger ? policy_explain(ledger, rules, arguments[2], error) : NULL;
	if (!explanations)
		return STATUS_FAILED;
	policy_print_explanations(stdout, rules, explanations);
	return STATUS_OK;
}

static const command tools[] = {
	{
		.name = "policy suggest",
		.arguments = "RUN",
		.summary = "Print a policy for a recorded program",
		.example = "dmprof policy suggest run >app.json",
		.run = run_suggest,
	},
	{
		.name = "policy lint",
		.arguments = "POLICY [RUN]",
		.summary = "Find a policy's mistakes, and what it leaves over of a run",
		.example = "dmprof policy lint app.json run",
		.run = run_lint,
	},
	{
		.name = "policy explain",
		.arguments = "POLICY RUN FUNCTION",
		.summary = "Show which rules took a function's stacks, and why",
		.example = "dmprof policy explain app.json run shop::Cache::put",
		.run = run_explain,
	},
};

static int run_policy(const command *self, int argc, char **argv, GError **error)
{
	const char *word = argc > 1 ? argv[1] : "";
	for (size_t i = 0; i < G_N_ELEMENTS(tools); i++)
		if (g_str_equal(word, strchr(tools[i].name, ' ') + 1))
			return tools[i].run(&tools[i], argc - 1, argv + 1, error);
	if (!g_str_equal(word, "--help") && !g_str_equal(word, "-h")) {
		g_set_error(error, DMPROF_ERROR, ERROR_USAGE, "usage: dmprof %s %s", self->name,
			    self->arguments);
		return STATUS_FAILED;
	}

	puts("Usage:");
	for (size_t i = 0; i < G_N_ELEMENTS(tools); i++)
		printf("  dmprof %s [OPTION...] %s\n      %s\n", tools[i].name, tools[i].arguments,
		       tools[i].summary);
	printf("\nExample:\n  %s\n\nEach takes --help. See dmprof-policy(5).\n", self->example);
	return STATUS_OK;
}

const command policy_command = {
	.name = "policy",
	.arguments = "suggest RUN | lint POLICY [RUN] | explain POLICY RUN FUNCTION",
	.summary = "Write, check and understand policies",
	.example = "dmprof policy suggest run >app.json",
	.run = run_policy,
};
