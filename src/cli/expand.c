#include "base/error.h"
#include "cli/classic.h"

static int run_expand(const command *self, int argc, char **argv, GError **error)
{
	g_auto(reading) input = { 0 };
	g_auto(GStrv) arguments = reading_parse(&input, self, NULL, argc, argv, 4, 4, error);
	if (!arguments)
		return STATUS_FAILED;
	uint64_t depth;
	if (!slice_to_decimal((slice){ arguments[3], strlen(arguments[3]) }, &depth)) {
		g_set_error(error, DMPROF_ERROR, ERROR_USAGE, "DEPTH is a whole number, not \"%s\"",
			    arguments[3]);
		return STATUS_FAILED;
	}

	const policy *rules = reading_load_policy(&input, arguments[1], error);
	g_autoptr(profile) opened = rules ? reading_open(&input, arguments[0], error) : NULL;
	g_autoptr(ledger) book = opened ? classic_ledger(opened, rules, arguments[2], error) : NULL;
	if (!book)
		return STATUS_FAILED;
	classic_print_expand(stdout, book, depth);
	return STATUS_OK;
}

const command expand_command = {
	.name = "expand",
	.arguments = "DUMP POLICY COMPONENT DEPTH",
	.summary = "Break one component down by its innermost DEPTH + 1 frames",
	.example = "dmprof expand run l1 sqlite 4",
	.run = run_expand,
};
