#include "base/error.h"
#include "cli/report_page.h"
#include "report/export/export.h"
#include "report/live/session.h"
#include "serve/server.h"

#include <errno.h>
#include <unistd.h>

#define DEFAULT_PLACE "127.0.0.1:7787"

enum {
	/* Past this, a scrape goes without the findings of growth, and the next reads on. */
	TRENDS_MICROSECONDS = 3 * G_USEC_PER_SEC
};

typedef struct {
	const run_options *input;
	const GPtrArray *policies;
	session_options options;
	live_session *session; /* Each maker of a document opens its own. */
} served_run;

static run_profile *open_run(void *data, const choice_request *request, GError **error)
{
	const served_run *served = data;
	return run_options_open_choice(served->input, request, served->options.path, error);
}

/* Returns the session with the dump to serve, or NULL. */
static live_session *catch_up(served_run *served, GError **error)
{
	/* The dump that --at chooses may be another one by now. */
	if (served->options.at)
		g_clear_pointer(&served->session, session_free);
	if (!served->session && !(served->session = session_new(&served->options, error)))
		return NULL;
	if (!served->session->is_pinned)
		session_update(served->session);
	if (served->session->ledger)
		return served->session;
	g_set_error_literal(error, DMPROF_ERROR, ERROR_INPUT, served->session->problem);
	return NULL;
}

static bool write_metrics(FILE *out, void *data, GError **error)
{
	live_session *session = catch_up(data, error);
	if (!session)
		return false;
	session_work(session, g_get_monotonic_time() + TRENDS_MICROSECONDS);
	g_autoptr(GPtrArray) findings =
		session_findings(session, FINDINGS_ALL & ~FINDINGS_OF_OTHER_DUMPS);
	export_metrics(out, session->ledger, findings);
	return true;
}

static bool write_profile(FILE *out, void *data, GError **error)
{
	const live_session *session = catch_up(data, error);
	return session && profile_load_history(session->profile, error) &&
	       export_pprof(out,
			    &(export_request){ session->profile, session->options->rules,
					       .value = session->value, .is_file = true,
					       .has_go_types = true },
			    error);
}

static bool write_page(FILE *out, void *data, GError **error)
{
	const served_run *served = data;
	return report_page_write(out, served->input, served->options.path, served->policies, false,
				 error);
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

	served_run served = { &input, policies,
			      .options = { arguments[0], input.process, input.at,
					   NESTING(DIMENSION_KIND), .rules = policies->pdata[0],
					   .is_unattended = true, .open = open_run,
					   .data = &served } };
	static const char *const other_profiles[] = { "seconds", "debug", NULL };
	served_document documents[] = {
		{ "/", "text/html; charset=utf-8", write_page, .data = &served },
		{ "/metrics", "text/plain; version=0.0.4; charset=utf-8", write_metrics, &served,
		  .keeps_maker = true },
		{ "/debug/pprof/heap", "application/octet-stream", write_profile, &served,
		  .keeps_maker = true, .refused_arguments = other_profiles },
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
