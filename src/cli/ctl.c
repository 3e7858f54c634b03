#include "base/error.h"
#include "base/size.h"
#include "base/terminal.h"
#include "cli/command.h"
#include "cli/process_id.h"
#include "control/ctl_client.h"
#include "control/recorded_heap.h"

#include <stdio.h>

static control_action action_named(const char *name, GError **error)
{
	static const char *const names[] = {
		[CONTROL_START] = "start", [CONTROL_STOP] = "stop", [CONTROL_DUMP] = "dump",
		[CONTROL_PURGE] = "purge", [CONTROL_SCAN] = "scan", [CONTROL_DETACH] = "detach",
	};
	for (control_action action = CONTROL_START; action < G_N_ELEMENTS(names); action++)
		if (g_strcmp0(name, names[action]) == 0)
			return action;
	g_set_error(error, DMPROF_ERROR, ERROR_USAGE,
		    "expected start, stop, dump, purge, scan or detach, found \"%s\"", name);
	return 0;
}

/* It goes to stderr, since scripts know a purge to print nothing. */
static void report_purge(pid_t pid, int64_t before_bytes)
{
	int64_t after_bytes = (int64_t)ctl_resident_bytes(pid);
	if (before_bytes == 0 || after_bytes == 0)
		return;
	g_message("freed %s; the RSS of process %d went from %s to %s",
		  after_bytes < before_bytes ? size_format(before_bytes - after_bytes).text
					     : "nothing",
		  pid, size_format(before_bytes).text, size_format(after_bytes).text);
}

static int run_ctl(const command *self, int argc, char **argv, GError **error)
{
	g_autoptr(GOptionContext) options = command_options(self);
	g_auto(GStrv) arguments = command_parse(self, options, argc, argv, 2, 2, error);
	pid_t pid = arguments ? process_id_parse(arguments[0], error) : 0;
	control_action action = pid ? action_named(arguments[1], error) : 0;
	if (!action)
		return STATUS_USAGE;

	pid_t served = pid;
	int64_t before_bytes = action == CONTROL_PURGE && ctl_find_server(&served)
				       ? (int64_t)ctl_resident_bytes(served)
				       : 0;
	g_autofree char *answer = ctl_send(pid, action, error);
	if (!answer)
		return STATUS_FAILED;
	if (action == CONTROL_PURGE)
		report_purge(served, before_bytes);
	if (action == CONTROL_SCAN)
		recorded_heap_improve_scan(pid, answer);
	g_autofree char *safe = terminal_text(answer);
	if (*safe)
		puts(safe);
	return STATUS_OK;
}

const command ctl_command = {
	.name = "ctl",
	.arguments = "PID start|stop|dump|purge|scan|detach",
	.summary = "Steer a process that runs under the library",
	.example = "dmprof summary \"$(dmprof ctl 1234 dump)\"",
	.run = run_ctl,
};
