#include "base/error.h"
#include "cli/classic.h"

static int run_expand(const command *self, int argc, char **argv, GError **error)
{
	g_auto(run_options) input = { 0 };
	g_auto(GStrv) arguments = run_options_parse(&input, self, NULL, argc, argv, 4, 4, error);
	if (!arguments)
		return STATUS_FAILED;
	uint64_t depth;
	if (!slice_to_decimal((slice){ arguments[3], strlen(arguments[3]) }, &depth)) {
		g_set_error(error, DMPROF_ERROR, ERROR_USAGE, "DEPTH is a whole number, not \"%s\"",
			    arguments[3]);
		return STATUS_FAILED;
	}

	const policy *rules = run_options_load_policy(&input, arguments[1], error);
	g_autoptr(run_profile) profile =
		rules ? run_options_open(&input, arguments[0], error) : NULL;
	g_autoptr(memory_ledger) ledger =
		profile ? classic_ledger(profile, rules, arguments[2], error) : NULL;
	if (!ledger)
		return STATUS_FAILED;
	classic_print_expand(stdout, ledger, depth);
	return STATUS_OK;
}

const command expand_command = {
	.name = "expand",
	.arguments = "DUMP POLICY COMPONENT DEPTH",
	.summary = "Break one component down by its innermost DEPTH + 1 frames",
	.example = "dmprof expand run l1 sqlite 4",
	.run = run_expand,
};
