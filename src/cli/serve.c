#include "base/error.h"
#include "cli/report_page.h"
#include "report/export/export.h"
#include "serve/server.h"

#include <errno.h>
#include <unistd.h>

#define DEFAULT_PLACE "127.0.0.1:7787"

typedef struct {
	const run_options *input;
	const char *path;
	const GPtrArray *policies;
} served_run;

static run_profile *open_newest(const served_run *served, bool with_history, GError **error)
{
	run_options input = *served->input;
	input.at = input.at || !g_file_test(served->path, G_FILE_TEST_IS_DIR) ? input.at : "last";
	input.with_history = with_history;
	if (!input.process && service_is_in_folder(served->path))
		input.process = SERVICE_LABEL;
	input.value = query_usual_value(input.process);
	return run_options_open(&input, served->path, error);
}

static bool write_metrics(FILE *out, void *data, GError **error)
{
	const served_run *served = data;
	g_autoptr(run_profile) profile = open_newest(served, false, error);
	return profile &&
	       export_metrics(out,
			      &(export_request){ profile, .rules = served->policies->pdata[0] },
			      error);
}

static bool write_profile(FILE *out, void *data, GError **error)
{
	const served_run *served = data;
	g_autoptr(run_profile) profile = open_newest(served, true, error);
	return profile && export_pprof(out,
				       &(export_request){ profile, served->policies->pdata[0],
							  .value = profile_value(profile),
							  .is_file = true, .has_go_types = true },
				       error);
}

static bool write_page(FILE *out, void *data, GError **error)
{
	const served_run *served = data;
	return report_page_write(out, served->input, served->path, served->policies, false, error);
}

static int run_serve(const command *self, int argc, char **argv, GError **error)
{
	g_auto(run_options) input = { .needs_lines = true,
				      .takes_all = true,
				      .has_fixed_value = true };
	g_autofree char *policy_name = NULL, *place = NULL;
	const GOptionEntry entries[] = {
		{ "listen", 0, 0, G_OPTION_ARG_FILENAME, &place,
		  "Listen here (default: " DEFAULT_PLACE ")", "ADDRESS:PORT" },
		{ "policy", 'p', 0, G_OPTION_ARG_FILENAME, &policy_name,
		  "Name components by this policy, not " DEFAULT_POLICY, "POLICY" },
		{ 0 },
	};
	g_auto(GStrv) arguments = run_options_parse(&input, self, entries, argc, argv, 1, 1, error);
	g_autoptr(GPtrArray) policies =
		arguments ? report_page_load_policies(&input, policy_name, error) : NULL;
	if (!policies)
		return STATUS_FAILED;
	if (access(arguments[0], R_OK) != 0) {
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "%s: %s", arguments[0],
			    g_strerror(errno));
		return STATUS_FAILED;
	}
	listener opened;
	if (!listener_open(&opened, place ? place : DEFAULT_PLACE, error))
		return STATUS_FAILED;

	served_run served = { &input, arguments[0], policies };
	served_document documents[] = {
		{ "/", "text/html; charset=utf-8", write_page, .data = &served },
		{ "/metrics", "text/plain; version=0.0.4; charset=utf-8", write_metrics,
		  .data = &served },
		{ "/debug/pprof/heap", "application/octet-stream", write_profile, .data = &served },
	};
	command_say("serving %s at %s%s", arguments[0], opened.url,
		    opened.is_loopback ? "" : ", with no login, to whoever can reach it");
	server_run(&opened, documents, G_N_ELEMENTS(documents), error);
	return STATUS_FAILED;
}

const command serve_command = {
	.name = "serve",
	.arguments = "RUN",
	.summary = "Serve a recording to Prometheus, to profile stores and to a browser",
	.example = "dmprof serve --listen 127.0.0.1:7787 run",
	.run = run_serve,
};
