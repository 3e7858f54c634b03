#include "base/error.h"
#include "base/size.h"
#include "cli/closing_summary.h"
#include "cli/command.h"
#include "cli/installed.h"
#include "cli/process_id.h"
#include "control/ctl_client.h"
#include "control/descendants.h"
#include "control/recording.h"
#include "control/watch.h"
#include "upkeep/name_saver.h"

enum {
	SNAPSHOT_NANOSECONDS = 1000000000,
	NOTABLE_CHILDREN_BYTES = 4 << 20,
};

static void warn_of_children(pid_t pid)
{
	g_autoptr(GArray) descendants = descendants_list(pid);
	uint64_t own_bytes = descendants_own_bytes(pid), their_bytes = 0;
	for (size_t i = 0; i < descendants->len; i++)
		their_bytes += descendants_own_bytes(g_array_index(descendants, pid_t, i));
	if (their_bytes > MAX(own_bytes, NOTABLE_CHILDREN_BYTES))
		g_warning("the children of process %d hold %s to its own %s, and are not recorded; "
			  "--tree records them too",
			  pid, size_format((int64_t)their_bytes).text,
			  size_format((int64_t)own_bytes).text);
}

static int run_attach(const command *self, int argc, char **argv, GError **error)
{
	g_autofree char *folder = NULL, *interval = NULL, *sample = NULL, *duration = NULL;
	gboolean is_forced = FALSE, is_quiet = FALSE, takes_tree = FALSE;
	const GOptionEntry entries[] = {
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &folder,
		  "Write the run here (default: dmprof-NAME.PID)", "DIR" },
		{ "tree", 0, 0, G_OPTION_ARG_NONE, &takes_tree, "Record its descendants too",
		  NULL },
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
	/* The children of a process that is being recorded are recorded too. */
	bool is_recorded = ctl_find_server(&(pid_t){ pid });
	sigset_t interrupts = watch_block_interrupts();
	double start_seconds = (double)g_get_real_time() / G_USEC_PER_SEC;
	g_autoptr(watch) watching = watch_start(
		&(watch_options){ { pid, library, folder, interval, sample, is_forced },
				  takes_tree,
				  .needs_attach = true,
				  .most_attached = UINT_MAX,
				  .snapshot_nanoseconds = takes_tree ? SNAPSHOT_NANOSECONDS : 0 },
		&interrupts, error);
	if (!watching)
		return STATUS_FAILED;
	const attachment *attached = watch_attachment(watching);
	if (!is_quiet)
		command_say("recording process %d%s in %s; Ctrl-C ends that", pid,
			    takes_tree ? " and its descendants" : "", attachment_folder(attached));
	for (size_t i = 0; i < watch_refusals(watching)->len; i++)
		g_warning("%s; it gets snapshots instead",
			  (char *)watch_refusals(watching)->pdata[i]);
	if (!takes_tree && !is_recorded)
		warn_of_children(pid);
	watch_wait(watching, nanoseconds, NULL);
	watch_end(watching);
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
		closing_summary_print(attachment_folder(attached),
				      is_alone || takes_tree ? NULL : run_pid,
				      takes_tree ? "why" : "growth");
	return STATUS_OK;
}

const command attach_command = {
	.name = "attach",
	.arguments = "PID",
	.summary = "Record a process that is already running, and then detach from it",
	.example = "dmprof attach -o run --for 60 1234",
	.run = run_attach,
};
