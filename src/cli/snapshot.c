#include "control/snapshot.h"
#include "base/terminal.h"
#include "cli/command.h"
#include "cli/process_id.h"

#include <stdio.h>

static int run_snapshot(const command *self, int argc, char **argv, GError **error)
{
	g_autofree char *folder = NULL;
	const GOptionEntry entries[] = {
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &folder,
		  "Write the dump here (default: dmprof-snapshot.PID)", "DIR" },
		{ 0 },
	};
	g_autoptr(GOptionContext) options = command_options(self);
	g_option_context_add_main_entries(options, entries, NULL);
	g_auto(GStrv) arguments = command_parse(self, options, argc, argv, 1, 1, error);
	pid_t pid = arguments ? process_id_parse(arguments[0], error) : 0;
	if (!pid)
		return STATUS_USAGE;
	if (!folder)
		folder = g_strdup_printf("dmprof-snapshot.%d", pid);

	g_autofree char *path = snapshot_take(pid, folder, error);
	if (!path)
		return STATUS_FAILED;
	g_autofree char *safe = terminal_text(path);
	puts(safe);
	return STATUS_OK;
}

const command snapshot_command = {
	.name = "snapshot",
	.arguments = "PID",
	.summary = "Dump a process that runs without the library, and print the dump's path",
	.example = "dmprof summary \"$(dmprof snapshot -o run 1234)\"",
	.run = run_snapshot,
};
