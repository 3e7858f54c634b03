#include "cli/classic.h"

static int run_stacktrace(const command *self, int argc, char **argv, GError **error)
{
	g_auto(run_options) input = { 0 };
	g_auto(GStrv) arguments = run_options_parse(&input, self, NULL, argc, argv, 1, 1, error);
	g_autoptr(run_profile) profile =
		arguments ? run_options_open(&input, arguments[0], error) : NULL;
	if (!profile)
		return STATUS_FAILED;
	const run *files = profile_run(profile);
	g_autoptr(dump) loaded = profile_load_dump(profile, files->chosen, error);
	if (!loaded)
		return STATUS_FAILED;
	classic_note_coverage(profile, files->chosen, files->chosen);
	classic_print_stacktrace(stdout, profile, loaded);
	return STATUS_OK;
}

const command stacktrace_command = {
	.name = "stacktrace",
	.arguments = "DUMP",
	.summary = "Print one dump's rows with their stacks' function names",
	.example = "dmprof stacktrace run | sort -rnk2 | head",
	.run = run_stacktrace,
};
