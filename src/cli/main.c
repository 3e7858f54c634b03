/* Picks the command, and turns what it returns into a message and an exit status. */
#include "config.h"

#include "base/error.h"
#include "base/nearest.h"
#include "cli/command.h"

#include <errno.h>
#include <locale.h>
#include <stdio.h>

extern const command record_command, snapshot_command, ctl_command, summary_command, report_command,
	export_command, diff_command, growth_command, leaks_command, churn_command, check_command,
	phases_command, policy_command, csv_command, json_command, list_command, expand_command,
	pprof_command, stacktrace_command, attach_command, top_command, serve_command, why_command;

/* In the order of --help, where a heading stands over its command and those after it. */
static const struct {
	const command *listed;
	const char *heading;
} commands[] = {
	{ &why_command, "Start here" },
	{ &record_command, "Record" },
	{ &attach_command, NULL },
	{ &snapshot_command, NULL },
	{ &ctl_command, NULL },
	{ &summary_command, "Look closer" },
	{ &growth_command, NULL },
	{ &leaks_command, NULL },
	{ &churn_command, NULL },
	{ &diff_command, NULL },
	{ &phases_command, NULL },
	{ &report_command, NULL },
	{ &export_command, NULL },
	{ &check_command, "Keep watch" },
#ifdef HAVE_NCURSES
	{ &top_command, NULL },
#endif
#ifdef HAVE_MICROHTTPD
	{ &serve_command, NULL },
#endif
	{ &policy_command, "Name your own components" },
	{ &csv_command, "As in Chromium's Deep Memory Profiler" },
	{ &json_command, NULL },
	{ &list_command, NULL },
	{ &expand_command, NULL },
	{ &pprof_command, NULL },
	{ &stacktrace_command, NULL },
};

static void print_help(FILE *out)
{
	fputs("Usage: dmprof COMMAND [OPTION...] [ARGUMENT...]\n\n"
	      "Says where every byte of a process's memory is, and what changed.\n",
	      out);
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
		if (commands[i].heading)
			fprintf(out, "\n%s:\n", commands[i].heading);
		fprintf(out, "  %-11s %s\n", commands[i].listed->name, commands[i].listed->summary);
	}
	fputs("\nExamples:\n  dmprof why 1234\n  dmprof record -o run -- ./server\n  dmprof summary run\n\n"
	      "See dmprof COMMAND --help, and dmprof(1).\n",
	      out);
}

static void print_log(const char *domain G_GNUC_UNUSED, GLogLevelFlags level, const char *message,
		      void *data G_GNUC_UNUSED)
{
	command_say("%s%s", level & G_LOG_LEVEL_WARNING ? "warning: " : "", message);
}

static void refuse_command(const char *name, GError **error)
{
	const char *names[G_N_ELEMENTS(commands)];
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		names[i] = commands[i].listed->name;
	g_autofree const char **nearest = nearest_names(name, names, G_N_ELEMENTS(names));
	g_autofree char *advice = *nearest ? g_strdup_printf("did you mean \"%s\"?", *nearest)
					   : g_strdup("see dmprof --help");
	g_set_error(error, DMPROF_ERROR, ERROR_USAGE, "no command \"%s\"; %s", name, advice);
}

static int run_command(int argc, char **argv, GError **error)
{
	if (argc < 2) {
		print_help(stderr);
		return STATUS_USAGE;
	}
	const char *name = argv[1];
	if (g_str_equal(name, "--help") || g_str_equal(name, "-h") || g_str_equal(name, "help")) {
		print_help(stdout);
		return STATUS_OK;
	}
	if (g_str_equal(name, "--version")) {
		puts(PACKAGE_STRING);
		return STATUS_OK;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		if (g_str_equal(name, commands[i].listed->name))
			return commands[i].listed->run(commands[i].listed, argc - 1, argv + 1,
						       error);

	refuse_command(name, error);
	return STATUS_USAGE;
}

int main(int argc, char **argv)
{
	/* Only the character set: numbers in our output never follow the locale. */
	setlocale(LC_CTYPE, "");
	g_log_set_handler(G_LOG_DOMAIN, G_LOG_LEVEL_WARNING | G_LOG_LEVEL_MESSAGE, print_log, NULL);

	g_autoptr(GError) error = NULL;
	int status = run_command(argc, argv, &error);
	if (error) {
		command_say("%s", error->message);
		if (status == STATUS_FAILED && g_error_matches(error, DMPROF_ERROR, ERROR_USAGE))
			return STATUS_USAGE;
	} else if (fflush(stdout) != 0 || ferror(stdout)) {
		if (errno != EPIPE)
			command_say("standard output: %s", g_strerror(errno));
		return STATUS_FAILED;
	}
	return status;
}
