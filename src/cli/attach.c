#include "control/attach.h"
#include "base/error.h"
#include "cli/closing_summary.h"
#include "cli/command.h"
#include "cli/installed.h"
#include "cli/process_id.h"
#include "control/recording.h"
#include "upkeep/name_saver.h"

#include <signal.h>

enum {
	LOOK_NANOSECONDS = 100000000
};

/* They wait until the recording can end properly. */
static sigset_t block_interrupts(void)
{
	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGHUP);
	struct sigaction on_hangup;
	if (sigaction(SIGHUP, NULL, &on_hangup) == 0 && on_hangup.sa_handler == SIG_IGN)
		sigdelset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	return signals;
}

static void await_end(attachment *attached, const sigset_t *interrupts, uint64_t nanoseconds)
{
	int64_t start = g_get_monotonic_time();
	for (uint64_t passed = 0; passed < nanoseconds && !attachment_is_over(attached);
	     passed = (g_get_monotonic_time() - start) * 1000) {
		struct timespec pause = { 0, (long)MIN(nanoseconds - passed, LOOK_NANOSECONDS) };
		if (sigtimedwait(interrupts, NULL, &pause) > 0)
			return;
	}
}

static int run_attach(const command *self, int argc, char **argv, GError **error)
{
	g_autofree char *folder = NULL, *interval = NULL, *sample = NULL, *duration = NULL;
	gboolean is_forced = FALSE, is_quiet = FALSE;
	const GOptionEntry entries[] = {
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &folder,
		  "Write the run here (default: dmprof-NAME.PID)", "DIR" },
		{ "sample", 0, 0, G_OPTION_ARG_FILENAME, &sample,
		  "Record one block in this many bytes, on average", "BYTES" },
		{ "interval", 0, 0, G_OPTION_ARG_FILENAME, &interval,
		  "Dump at this fixed step; 0 for no timed dumps", "SECONDS" },
		{ "for", 0, 0, G_OPTION_ARG_FILENAME, &duration,
		  "Detach after this long, and not only at Ctrl-C", "SECONDS" },
		{ "force", 0, 0, G_OPTION_ARG_NONE, &is_forced,
		  "Try even if a seccomp filter may kill the process, or a call may be cut short",
		  NULL },
		{ "quiet", 'q', 0, G_OPTION_ARG_NONE, &is_quiet, "Print no summary at the end",
		  NULL },
		{ 0 },
	};
	g_autoptr(GOptionContext) options = command_options(self);
	g_option_context_add_main_entries(options, entries, NULL);
	g_auto(GStrv) arguments = command_parse(self, options, argc, argv, 1, 1, error);
	pid_t pid = arguments ? process_id_parse(arguments[0], error) : 0;
	uint64_t nanoseconds = UINT64_MAX;
	if (!pid || !command_read_seconds("--for", duration, &nanoseconds, error))
		return STATUS_USAGE;

	g_autofree char *library = installed_library();
	sigset_t interrupts = block_interrupts();
	double start_seconds = (double)g_get_real_time() / G_USEC_PER_SEC;
	g_autoptr(attachment) attached = attachment_start(
		&(attach_options){ pid, library, folder, interval, sample, is_forced }, error);
	if (!attached)
		return STATUS_FAILED;
	if (!is_quiet)
		command_say("recording process %d in %s; Ctrl-C ends that", pid,
			    attachment_folder(attached));
	await_end(attached, &interrupts, nanoseconds);
	attachment_end(attached);
	sigprocmask(SIG_UNBLOCK, &interrupts, NULL);

	/* No later command could find a container's binaries by itself. */
	if (!is_quiet || attachment_root(attached))
		names_save_of_running(attachment_folder(attached), attachment_root(attached),
				      start_seconds);
	g_autofree char *run_pid = g_strdup_printf("%d", attachment_run_pid(attached));
	bool is_alone =
		recording_count_dumps(attachment_folder(attached), 0) ==
		recording_count_dumps(attachment_folder(attached), attachment_run_pid(attached));
	if (!is_quiet)
		closing_summary_print(attachment_folder(attached), is_alone ? NULL : run_pid,
				      "growth");
	return STATUS_OK;
}

const command attach_command = {
	.name = "attach",
	.arguments = "PID",
	.summary = "Record a process that is already running, and then detach from it",
	.example = "dmprof attach -o run --for 60 1234",
	.run = run_attach,
};
