#include "cli/record.h"

#include "cli/closing_summary.h"
#include "cli/command.h"
#include "cli/installed.h"
#include "control/companion.h"
#include "control/jit.h"
#include "control/launch.h"
#include "control/preflight.h"
#include "control/recording.h"
#include "format/settings.h"
#include "run/process/oom.h"
#include "run/process/waited.h"
#include "symbols/preserve.h"
#include "upkeep/disk_limit.h"
#include "upkeep/name_saver.h"

#include <limits.h>
#include <signal.h>
#include <unistd.h>

static void recording_options_clear(recording_options *options)
{
	g_free(options->folder);
	g_free(options->interval);
	g_free(options->sample);
	g_free(options->signal);
	g_free(options->max_disk);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(recording_options, recording_options_clear)

static GStrv parse(const command *self, int argc, char **argv, recording_options *chosen,
		   gboolean *is_quiet, GError **error)
{
	const GOptionEntry entries[] = {
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &chosen->folder,
		  "Write the run here (default: dmprof-COMMAND.PID)", "DIR" },
		{ "interval", 0, 0, G_OPTION_ARG_FILENAME, &chosen->interval,
		  "Dump at this fixed step; 0 for no timed dumps", "SECONDS" },
		{ "sample", 0, 0, G_OPTION_ARG_FILENAME, &chosen->sample,
		  "Record one block in this many bytes, on average", "BYTES" },
		{ "signal", 0, 0, G_OPTION_ARG_FILENAME, &chosen->signal, "Dump on this signal",
		  "NAME" },
		{ "thread-names", 0, 0, G_OPTION_ARG_NONE, &chosen->thread_names,
		  "Note which thread allocates", NULL },
		{ "leaks", 0, 0, G_OPTION_ARG_NONE, &chosen->leaks,
		  "Scan for lost blocks at the end, for dmprof leaks", NULL },
		{ "max-disk", 0, 0, G_OPTION_ARG_FILENAME, &chosen->max_disk,
		  "Thin old dumps, to keep the folder within this size", "BYTES" },
		{ "paused", 0, 0, G_OPTION_ARG_NONE, &chosen->paused,
		  "Record no blocks until dmprof ctl PID start", NULL },
		{ "no-children", 0, 0, G_OPTION_ARG_NONE, &chosen->no_children,
		  "Leave child processes alone", NULL },
		{ "no-thread", 0, 0, G_OPTION_ARG_NONE, &chosen->no_thread,
		  "Add no thread, and so take no timed dumps", NULL },
		{ "jit", 0, 0, G_OPTION_ARG_NONE, &chosen->jit,
		  "Give node and Java the flags that name their functions", NULL },
		{ "no-script-frames", 0, 0, G_OPTION_ARG_NONE, &chosen->no_script_frames,
		  "Record Python as native code, without its functions and objects", NULL },
		{ "quiet", 'q', 0, G_OPTION_ARG_NONE, is_quiet,
		  "Print no summary, and save no names, at the end", NULL },
		{ 0 },
	};
	g_autoptr(GOptionContext) options = command_options(self);
	g_option_context_add_main_entries(options, entries, NULL);
	g_option_context_set_strict_posix(options, TRUE);
	g_auto(GStrv) arguments = command_parse(self, options, argc, argv, 1, UINT_MAX, error);
	if (!arguments || !recording_check_options(chosen, error))
		return NULL;
	if (chosen->jit)
		jit_add_flags(&arguments);
	return g_steal_pointer(&arguments);
}

/* Saves what only we know of how the processes ended. child is NULL unless we waited for it. */
static void save_endings(const char *folder, const launch_result *child)
{
	g_auto(process_list) list = { 0 };
	if (!process_list_folder(&list, folder, NULL))
		return;
	oom_save_counts(list.processes);
	if (child)
		waited_save(list.processes, child->pid, child->wait_status);
}

/* A map that the user's own flags asked for may be meant for perf too, so it is only copied. */
static void save_perf_maps(const recording_options *chosen, double start_seconds)
{
	g_autoptr(GError) error = NULL;
	if (!preserve_perf_maps(chosen->folder, NULL, start_seconds, chosen->jit, &error))
		g_warning("%s; the names of JIT code stay only in /tmp", error->message);
}

typedef struct {
	const recording_options *chosen;
	const char *program;
	bool is_quiet;
	bool has_reader;  /* Our caller reads the run afterwards, and prints to stdout. */
	bool is_in_place; /* The command takes our place, and so a companion ends the recording. */
	pid_t pid;        /* The command's. */
	unsigned earlier_dumps;
	double start_seconds; /* Unix time. */
	disk_limit *thinner;  /* NULL without --max-disk. */
	name_saver *names;    /* NULL with --quiet. */
} recording;

static void print_summary(const recording *made)
{
	const char *folder = made->chosen->folder;
	g_autofree char *pid = g_strdup_printf("%d", made->pid);
	if (recording_count_dumps(folder, 0) == made->earlier_dumps)
		command_say("%s ended before any dump was written", made->program);
	else
		closing_summary_print(
			folder,
			made->earlier_dumps && recording_count_dumps(folder, made->pid) ? pid
											: NULL,
			"summary");
}

static void start_keeping_names(recording *made)
{
	made->names = made->is_quiet ? NULL : name_saver_start(made->chosen->folder);
}

/* Does all that comes after the command's end. */
static void finish(recording *made, const launch_result *child)
{
	save_endings(made->chosen->folder, child);
	g_clear_pointer(&made->names, name_saver_finish);
	save_perf_maps(made->chosen, made->start_seconds);
	if (made->thinner)
		disk_limit_thin_last(made->thinner);
	if (!made->is_quiet && !made->has_reader)
		print_summary(made);
}

static void accompany(companion *self, void *data)
{
	recording *made = data;
	if (made->is_in_place)
		start_keeping_names(made);
	while (!companion_await_end(self, made->thinner ? disk_limit_thin(made->thinner) : 500))
		if (made->is_quiet)
			companion_follow_stderr(self);
	if (made->is_in_place)
		finish(made, NULL);
	companion_drop_stderr();
	if (made->thinner)
		disk_limit_stay_with_daemons(made->thinner);
}

/* Returns only if the command could not be run, or has ended as our child. */
static bool run_command(recording *made, char **arguments, char **environment,
			launch_result *result, GError **error)
{
	/*
	 * In our place the command gets its signals, and has its pid, as it would alone. We stay
	 * only so that our caller waits for the summary and the names too.
	 */
	bool has_last_work = !made->is_quiet || made->chosen->jit;
	made->is_in_place = (!has_last_work && !made->thinner) ||
			    ((!has_last_work || (launch_is_main_process() && !made->has_reader)) &&
			     companion_can_be_apart());
	bool needs_companion = made->thinner || (made->is_in_place && has_last_work);
	pid_t beside = needs_companion ? companion_start(accompany, made, error) : 0;
	if (beside < 0)
		return false;
	if (!made->is_in_place) {
		start_keeping_names(made);
		return launch_run(arguments, environment, made->has_reader, result, error);
	}
	result->failure = launch_in_place(arguments, environment, error);
	if (beside)
		kill(beside, SIGKILL);
	return false;
}

/* made has the caller's choices. Returns false, with result->failure, if nothing was run. */
static bool record(recording made, char **arguments, launch_result *result, GError **error)
{
	const recording_options *chosen = made.chosen;
	*result = (launch_result){ .failure = LAUNCH_FAILED };
	g_autofree char *library = installed_library();
	g_auto(GStrv) environment = recording_environment(chosen, library, error);
	if (!environment)
		return false;
	if (!made.has_reader && !preflight_check(arguments[0], library, error)) {
		result->failure = LAUNCH_CANNOT_RUN;
		return false;
	}
	bool is_new_folder = !g_file_test(chosen->folder, G_FILE_TEST_EXISTS);
	if (!recording_make_folder(chosen->folder, error))
		return false;
	uint64_t limit_bytes;
	g_autoptr(disk_limit) thinner = NULL;
	if (chosen->max_disk && setting_read_size(chosen->max_disk, &limit_bytes) &&
	    !(thinner = disk_limit_new(chosen->folder, limit_bytes, error)))
		return false;

	made.program = arguments[0];
	made.pid = getpid();
	made.earlier_dumps = recording_count_dumps(chosen->folder, 0);
	made.start_seconds = (double)g_get_real_time() / G_USEC_PER_SEC;
	made.thinner = thinner;
	if (!run_command(&made, arguments, environment, result, error)) {
		g_clear_pointer(&made.names, name_saver_finish);
		if (is_new_folder)
			rmdir(chosen->folder);
		return false;
	}
	made.pid = result->pid;
	finish(&made, result);
	return true;
}

bool record_silently(const recording_options *chosen, char **arguments, launch_result *result,
		     GError **error)
{
	return record((recording){ chosen, .has_reader = true }, arguments, result, error);
}

static int run_record(const command *self, int argc, char **argv, GError **error)
{
	g_auto(recording_options) chosen = { 0 };
	gboolean is_quiet = FALSE;
	g_auto(GStrv) arguments = parse(self, argc, argv, &chosen, &is_quiet, error);
	if (!arguments)
		return STATUS_USAGE;
	if (!chosen.folder) {
		g_autofree char *name = g_path_get_basename(arguments[0]);
		chosen.folder = g_strdup_printf("dmprof-%s.%d", name, getpid());
	}
	launch_result result;
	return record((recording){ &chosen, .is_quiet = is_quiet }, arguments, &result, error)
		       ? launch_end_alike(&result)
		       : result.failure;
}

const command record_command = {
	.name = "record",
	.arguments = "-- COMMAND...",
	.summary = "Run a command, and dump its memory as it goes",
	.example = "dmprof record -o run -- ./server --port 8080",
	.run = run_record,
};
