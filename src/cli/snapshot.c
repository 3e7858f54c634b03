#include "base/error.h"
#include "base/terminal.h"
#include "cli/command.h"
#include "cli/process_id.h"
#include "control/snapshot_series.h"

#include <stdio.h>

static void print_path(const char *path)
{
	g_autofree char *safe = terminal_text(path);
	puts(safe);
	fflush(stdout);
}

static int run_snapshot(const command *self, int argc, char **argv, GError **error)
{
	g_autofree char *folder = NULL, *interval = NULL, *duration = NULL, *max_pause = NULL;
	gboolean takes_tree = FALSE, takes_cgroup = FALSE, reads_heap = FALSE;
	const GOptionEntry entries[] = {
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &folder,
		  "Write the dumps here (default: dmprof-snapshot.PID)", "DIR" },
		{ "tree", 0, 0, G_OPTION_ARG_NONE, &takes_tree, "Take its descendants too", NULL },
		{ "cgroup", 0, 0, G_OPTION_ARG_NONE, &takes_cgroup,
		  "Take every process of its cgroup, and the cgroup's account", NULL },
		{ "interval", 0, 0, G_OPTION_ARG_FILENAME, &interval,
		  "Repeat at this step, until Ctrl-C or the process's end", "SECONDS" },
		{ "for", 0, 0, G_OPTION_ARG_FILENAME, &duration,
		  "Repeat for this long, by default every second", "SECONDS" },
		{ "heap", 0, 0, G_OPTION_ARG_NONE, &reads_heap,
		  "Read its heap too: the blocks, their types, and what holds them", NULL },
		{ "max-pause", 0, 0, G_OPTION_ARG_FILENAME, &max_pause,
		  "With --heap, pause it for no longer than this (default: 0.5)", "SECONDS" },
		{ 0 },
	};
	g_autoptr(GOptionContext) options = command_options(self);
	g_option_context_add_main_entries(options, entries, NULL);
	g_auto(GStrv) arguments = command_parse(self, options, argc, argv, 1, 1, error);
	snapshot_plan plan = {
		.pid = arguments ? process_id_parse(arguments[0], error) : 0,
		.scope = takes_tree     ? SCOPE_TREE
			 : takes_cgroup ? SCOPE_CGROUP
					: SCOPE_PROCESS,
		.interval = duration ? 1000000000 : 0,
		.duration = UINT64_MAX,
		.reads_heap = reads_heap,
		.on_dump = print_path,
	};
	if (!plan.pid || !command_read_seconds("--interval", interval, &plan.interval, error) ||
	    !command_read_seconds("--for", duration, &plan.duration, error) ||
	    !command_read_seconds("--max-pause", max_pause, &plan.max_pause, error))
		return STATUS_USAGE;
	if (takes_tree && takes_cgroup) {
		g_set_error(error, DMPROF_ERROR, ERROR_USAGE, "--tree does not go with --cgroup");
		return STATUS_USAGE;
	}
	if (!folder)
		folder = g_strdup_printf("dmprof-snapshot.%d", plan.pid);
	plan.folder = folder;
	return snapshot_series_take(&plan, error) ? STATUS_OK : STATUS_FAILED;
}

const command snapshot_command = {
	.name = "snapshot",
	.arguments = "PID",
	.summary = "Dump a process that runs without the library, and print the dump's path",
	.example = "dmprof summary \"$(dmprof snapshot -o run 1234)\"",
	.run = run_snapshot,
};
