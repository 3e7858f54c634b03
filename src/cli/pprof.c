#include "cli/classic.h"

static int run_pprof(const command *self, int argc, char **argv, GError **error)
{
	g_auto(run_options) input = { 0 };
	g_autofree char *component = NULL;
	gboolean for_pipe = FALSE;
	const GOptionEntry entries[] = {
		{ "component", 'c', 0, G_OPTION_ARG_FILENAME, &component,
		  "Print only this component", "COMPONENT" },
		{ "pipe", 0, 0, G_OPTION_ARG_NONE, &for_pipe,
		  "Print what go tool pprof can read from a pipe", NULL },
		{ 0 },
	};
	g_auto(GStrv) arguments = run_options_parse(&input, self, entries, argc, argv, 2, 2, error);
	const policy *rules =
		arguments ? run_options_load_policy(&input, arguments[1], error) : NULL;
	input.needs_lines &= component != NULL;
	g_autoptr(run_profile) profile =
		rules ? run_options_open(&input, arguments[0], error) : NULL;
	g_autoptr(memory_ledger) ledger =
		profile ? classic_ledger(profile, rules, component, error) : NULL;
	if (!ledger)
		return STATUS_FAILED;

	const run *files = profile_run(profile);
	if (!files->maps_text)
		g_warning("%s.maps is missing, so pprof will find no names", files->code.prefix);
	classic_print_pprof(stdout, ledger, policy_is_classic(rules), for_pipe);
	return STATUS_OK;
}

const command pprof_command = {
	.name = "pprof",
	.arguments = "DUMP POLICY",
	.summary = "Print one dump as a text profile for pprof",
	.example = "dmprof pprof --pipe run l1 | go tool pprof -top /dev/stdin",
	.run = run_pprof,
};
