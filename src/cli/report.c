#include "base/error.h"
#include "cli/output_file.h"
#include "cli/report_page.h"

static int run_report(const command *self, int argc, char **argv, GError **error)
{
	g_auto(run_options) input = { .needs_lines = true };
	g_autofree char *policy_name = NULL, *output_path = NULL;
	gboolean hides_source = FALSE;
	const GOptionEntry entries[] = {
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &output_path,
		  "Write the page to FILE, or to stdout for -", "FILE" },
		{ "policy", 'p', 0, G_OPTION_ARG_FILENAME, &policy_name,
		  "Open on this policy (default: " DEFAULT_POLICY ")", "POLICY" },
		{ "no-source", 0, 0, G_OPTION_ARG_NONE, &hides_source,
		  "Put no lines of source code in the page", NULL },
		{ 0 },
	};
	g_auto(GStrv) arguments = run_options_parse(&input, self, entries, argc, argv, 1, 1, error);
	if (!arguments)
		return STATUS_FAILED;
	if (!output_path) {
		g_set_error(error, DMPROF_ERROR, ERROR_USAGE,
			    "report needs -o FILE.html; see dmprof report --help");
		return STATUS_FAILED;
	}

	g_autoptr(GPtrArray) policies = report_page_load_policies(&input, policy_name, error);
	g_autoptr(output_file) output = policies ? output_file_open(output_path, error) : NULL;
	return output &&
			       report_page_write(output->stream, &input, arguments[0], policies,
						 !hides_source, error) &&
			       output_file_commit(output, error)
		       ? STATUS_OK
		       : STATUS_FAILED;
}

const command report_command = {
	.name = "report",
	.arguments = "-o FILE.html RUN",
	.summary = "Write one HTML page with a timeline, tables and flame graphs",
	.example = "dmprof report -o report.html run",
	.run = run_report,
};
