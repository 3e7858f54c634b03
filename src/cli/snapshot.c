#include "base/error.h"
#include "base/terminal.h"
#include "cli/command.h"
#include "cli/process_id.h"
#include "control/snapshot_core.h"
#include "control/snapshot_series.h"

#include <stdio.h>

static void print_path(const char *path, void *data G_GNUC_UNUSED)
{
	g_autofree char *safe = terminal_text(path);
	puts(safe);
	fflush(stdout);
}

static int refuse(const char *message, GError **error)
{
	g_set_error(error, DMPROF_ERROR, ERROR_USAGE, "%s", message);
	return STATUS_USAGE;
}

static int read_core(const char *core, const char *sysroot, const char *folder, bool takes_samples,
		     GError **error)
{
	g_autofree char *name = g_path_get_basename(core),
			*usual_folder = g_strconcat("dmprof-snapshot.", name, NULL);
	g_autofree char *path =
		snapshot_core(core, sysroot, folder ?: usual_folder, takes_samples, error);
	if (path)
		print_path(path, NULL);
	return path ? STATUS_OK : STATUS_FAILED;
}

static int run_snapshot(const command *self, int argc, char **argv, GError **error)
{
	g_autofree char *folder = NULL, *interval = NULL, *duration = NULL, *max_pause = NULL;
	g_autofree char *core = NULL, *sysroot = NULL;
	gboolean takes_tree = FALSE, takes_cgroup = FALSE, reads_heap = FALSE,
		 takes_samples = FALSE;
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
		{ "contents", 0, 0, G_OPTION_ARG_NONE, &takes_samples,
		  "With --heap or --core, keep short samples of duplicated strings", NULL },
		{ "core", 0, 0, G_OPTION_ARG_FILENAME, &core,
		  "Read the heap in this core file, and no live process", "FILE" },
		{ "sysroot", 0, 0, G_OPTION_ARG_FILENAME, &sysroot,
		  "With --core, look for its binaries under this folder", "DIR" },
		{ 0 },
	};
	g_autoptr(GOptionContext) options = command_options(self);
	g_option_context_add_main_entries(options, entries, NULL);
	g_auto(GStrv) arguments = command_parse(self, options, argc, argv, 0, 1, error);
	if (!arguments)
		return STATUS_USAGE;
	if (core)
		return arguments[0] || takes_tree || takes_cgroup || interval || duration ||
				       max_pause
			       ? refuse("--core takes no PID, and no option but -o, --sysroot and --contents",
					error)
			       : read_core(core, sysroot, folder, takes_samples, error);
	if (!arguments[0])
		return refuse("expected a PID, or --core FILE; see dmprof snapshot --help", error);
	if (sysroot || (max_pause && !reads_heap))
		return refuse(sysroot ? "--sysroot goes with --core"
				      : "--max-pause goes with --heap",
			      error);
	if (takes_samples && !reads_heap)
		return refuse("--contents goes with --heap or --core", error);
	snapshot_plan plan = {
		.pid = process_id_parse(arguments[0], error),
		.scope = takes_tree     ? SCOPE_TREE
			 : takes_cgroup ? SCOPE_CGROUP
					: SCOPE_PROCESS,
		.interval = duration ? 1000000000 : 0,
		.duration = UINT64_MAX,
		.reads_heap = reads_heap,
		.takes_samples = takes_samples,
		.on_dump = print_path,
	};
	if (!plan.pid || !command_read_seconds("--interval", interval, &plan.interval, error) ||
	    !command_read_seconds("--for", duration, &plan.duration, error) ||
	    !command_read_seconds("--max-pause", max_pause, &plan.max_pause, error))
		return STATUS_USAGE;
	if (takes_tree && takes_cgroup)
		return refuse("--tree does not go with --cgroup", error);
	if (!folder)
		folder = g_strdup_printf("dmprof-snapshot.%d", plan.pid);
	plan.folder = folder;
	return snapshot_series_take(&plan, error) ? STATUS_OK : STATUS_FAILED;
}

const command snapshot_command = {
	.name = "snapshot",
	.arguments = "PID | --core FILE",
	.summary = "Dump a process that runs without the library, and print the dump's path",
	.example = "dmprof summary \"$(dmprof snapshot -o run 1234)\"",
	.run = run_snapshot,
};
