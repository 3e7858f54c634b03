#include "cli/classic.h"

static int run_stacktrace(const command *self, int argc, char **argv, GError **error)
{
	g_auto(reading) input = { 0 };
	g_auto(GStrv) arguments = reading_parse(&input, self, NULL, argc, argv, 1, 1, error);
	g_autoptr(profile) opened = arguments ? reading_open(&input, arguments[0], error) : NULL;
	if (!opened)
		return STATUS_FAILED;
	const run *files = profile_run(opened);
	g_autoptr(dump) loaded = profile_load_dump(opened, files->chosen, error);
	if (!loaded)
		return STATUS_FAILED;
	classic_note_coverage(opened, files->chosen, files->chosen);
	classic_print_stacktrace(stdout, opened, loaded);
	return STATUS_OK;
}

const command stacktrace_command = {
	.name = "stacktrace",
	.arguments = "DUMP",
	.summary = "Print one dump's rows with their stacks' function names",
	.example = "dmprof stacktrace run | sort -rnk2 | head",
	.run = run_stacktrace,
};
