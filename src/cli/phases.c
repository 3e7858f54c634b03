#include "report/text/phases.h"
#include "base/error.h"
#include "cli/run_options.h"
#include "report/words.h"

static int run_phases(const command *self, int argc, char **argv, GError **error)
{
	g_auto(run_options) input = { .prints_warnings = true };
	gboolean is_json = FALSE, is_json_lines = FALSE;
	const GOptionEntry entries[] = {
		{ "json", 0, 0, G_OPTION_ARG_NONE, &is_json, "Print JSON, in bytes and seconds",
		  NULL },
		{ "jsonl", 0, 0, G_OPTION_ARG_NONE, &is_json_lines,
		  "Print a line of JSON for each checkpoint", NULL },
		{ 0 },
	};
	g_auto(GStrv) arguments = run_options_parse(&input, self, entries, argc, argv, 1, 1, error);
	if (!arguments)
		return STATUS_FAILED;
	if (is_json && is_json_lines) {
		g_set_error(error, DMPROF_ERROR, ERROR_USAGE, "--json does not go with --jsonl");
		return STATUS_FAILED;
	}

	/* No stack is shown, so only --keep has a use for symbols. */
	g_autoptr(run_profile) kept =
		input.keep ? run_options_open(&input, arguments[0], error) : NULL;
	if (input.keep && !kept)
		return STATUS_FAILED;
	choice_request request = { .process = input.process, .at = input.at ? input.at : "last" };
	g_autoptr(run) files = run_open(arguments[0], &request, error);
	g_autoptr(phases) found = files ? phases_read(files, error) : NULL;
	if (!found)
		return STATUS_FAILED;

	if (is_json_lines) {
		g_autofree char *dropped = phases_describe_dropped(found);
		if (found->dropped_checkpoints)
			g_warning("%s", dropped);
		run_options_warn(words_of_run(files));
		phases_print_json_lines(stdout, found);
	} else if (is_json) {
		phases_print_json(stdout, found);
	} else {
		phases_print_table(stdout, found);
	}
	return STATUS_OK;
}

const command phases_command = {
	.name = "phases",
	.arguments = "RUN",
	.summary = "Show the time and memory of a program's spans, tasks and checkpoints",
	.example = "dmprof phases run",
	.run = run_phases,
};
