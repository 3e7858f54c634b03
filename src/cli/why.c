#include "report/text/why.h"
#include "base/error.h"
#include "cli/installed.h"
#include "cli/process_id.h"
#include "cli/progress.h"
#include "cli/record.h"
#include "cli/run_options.h"
#include "cli/why_heaps.h"
#include "control/ctl_client.h"
#include "control/heap_round.h"
#include "control/inject/threads.h"
#include "control/preflight.h"
#include "control/snapshot_core.h"
#include "control/snapshot_series.h"
#include "control/watch.h"
#include "upkeep/name_saver.h"

#include <elf.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	SECOND = 1000000000,
	USUAL_SECONDS = 10,
	/* A watch is cut into this many steps, unless they would be shorter than the least. */
	STEPS = 40,
	LEAST_STEP_NANOSECONDS = SECOND / 10,
	MOST_ATTACHED = 16,
};

typedef struct {
	run_options input;
	char *folder, *duration, *pause;
	uint64_t max_pause;
	gboolean is_json, attaches;
} why_options;

static void why_options_clear(why_options *chosen)
{
	run_options_clear(&chosen->input);
	g_free(chosen->folder);
	g_free(chosen->duration);
	g_free(chosen->pause);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(why_options, why_options_clear)

static run_profile *open_run(const void *input, const choice_request *request, const char *path,
			     GError **error)
{
	return run_options_open_choice(input, request, path, error);
}

/* Each process is opened in its turn, and they mostly lack the same binaries. */
static void warn_once(const char *domain G_GNUC_UNUSED, GLogLevelFlags level G_GNUC_UNUSED,
		      const char *message, void *given)
{
	if (g_hash_table_add(given, g_strdup(message)))
		command_say("warning: %s", message);
}

static bool explain(const why_options *chosen, const char *path, const GPtrArray *refusals,
		    GError **error)
{
	g_autoptr(GHashTable) given = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	unsigned handler = g_log_set_handler(G_LOG_DOMAIN, G_LOG_LEVEL_WARNING, warn_once, given);
	g_autoptr(answer) whole =
		answer_find(&(answer_request){ path, open_run, &chosen->input,
					       chosen->input.process, refusals, progress_show },
			    error);
	g_log_remove_handler(G_LOG_DOMAIN, handler);
	progress_clear();
	if (whole)
		(chosen->is_json ? why_print_json : why_print_text)(stdout, whole, path);
	return whole;
}

/* An earlier run in the folder would be taken for a part of this one. */
static bool choose_folder(why_options *chosen, const char *name, pid_t pid, GError **error)
{
	if (chosen->folder && recording_count_dumps(chosen->folder, 0)) {
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT,
			    "%s has a run already; give -o an empty folder", chosen->folder);
		return false;
	}
	const char *place = access(".", W_OK) == 0 ? "" : g_get_tmp_dir();
	for (unsigned count = 1; !chosen->folder; count++) {
		g_autofree char *suffix = count > 1 ? g_strdup_printf("-%u", count) : g_strdup("");
		g_autofree char *base = g_strdup_printf("dmprof-%s.%d%s", name, pid, suffix);
		g_autofree char *path =
			g_build_filename(place, g_strdelimit(base, "/ ", '_'), NULL);
		if (!g_file_test(path, G_FILE_TEST_EXISTS))
			chosen->folder = g_steal_pointer(&path);
	}
	return true;
}

static void show_watching(size_t done, size_t total)
{
	progress_show("watching; Ctrl-C gives the answer so far", done, total);
}

static void keep_path(const char *path, void *paths)
{
	g_ptr_array_add(paths, g_strdup(path));
}

/* It also finds out, before anything is changed, whether the process can be read at all. */
static bool look_from_outside(const why_options *chosen, pid_t pid, GPtrArray *paths,
			      GError **error)
{
	g_autofree char *before = g_build_filename(chosen->folder, ANSWER_BEFORE_FOLDER, NULL);
	if (snapshot_series_take(&(snapshot_plan){ pid, SCOPE_TREE, before, .on_dump = keep_path,
						   .data = paths },
				 error))
		return true;
	g_autofree char *maps = thread_read(pid, pid, "maps");
	if (!maps && threads_find_alive(pid) && error) {
		g_autoptr(GError) cause = g_steal_pointer(error);
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT,
			    "%s; run dmprof as the process's user, or as root", cause->message);
	}
	return false;
}

static bool explain_process(why_options *chosen, pid_t pid, uint64_t nanoseconds, GError **error)
{
	/* The id of a `dmprof record` becomes that of its command. */
	bool is_recorded = ctl_find_server(&pid);
	g_autofree char *name = thread_read(pid, pid, "comm");
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	if (!choose_folder(chosen, name ? g_strchomp(name) : "process", pid, error) ||
	    !look_from_outside(chosen, pid, paths, error))
		return false;
	g_autoptr(GArray) largest = why_heaps_choose(paths);
	g_autofree char *first = g_build_filename(chosen->folder, ANSWER_FIRST_HEAP_FOLDER, NULL);
	heap_round_take(
		&(heap_round){ largest, first, chosen->max_pause, .progress = progress_show });
	progress_clear();

	uint64_t step = MAX(nanoseconds / STEPS, LEAST_STEP_NANOSECONDS);
	g_autofree char *interval = g_strdup_printf("%.3f", (double)step / SECOND);
	g_autofree char *library = installed_library();
	command_say("%s process %d and its descendants for %g s",
		    chosen->attaches ? "attaching to" : "taking snapshots of", pid,
		    (double)nanoseconds / SECOND);
	sigset_t interrupts = watch_block_interrupts();
	double start_seconds = (double)g_get_real_time() / G_USEC_PER_SEC;
	g_autoptr(watch) watching =
		watch_start(&(watch_options){ { pid, library, chosen->folder,
						.interval = is_recorded ? NULL : interval },
					      .takes_tree = true,
					      .most_attached = chosen->attaches ? MOST_ATTACHED : 0,
					      .snapshot_nanoseconds = step },
			    &interrupts, error);
	bool is_interrupted = watch_wait(watching, nanoseconds, show_watching);
	if (!is_interrupted)
		heap_round_take(&(heap_round){ largest, chosen->folder, chosen->max_pause, true,
					       progress_show });
	progress_clear();
	watch_end(watching);
	sigprocmask(SIG_UNBLOCK, &interrupts, NULL);
	if (!threads_find_alive(pid))
		command_say("process %d has ended", pid);
	if (watch_attachment(watching))
		names_save_of_running(chosen->folder, attachment_root(watch_attachment(watching)),
				      start_seconds);
	return explain(chosen, chosen->folder, watch_refusals(watching), error);
}

static void unblock(void *signals)
{
	sigprocmask(SIG_UNBLOCK, signals, NULL);
}

/* For a program that cannot load the library. A terminal sends it its SIGINT itself. */
static bool run_with_snapshots(const why_options *chosen, char **arguments, launch_result *result,
			       GError **error)
{
	sigset_t interrupts = watch_block_interrupts();
	result->failure = LAUNCH_CANNOT_RUN;
	if (!g_spawn_async(NULL, arguments, NULL,
			   G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
				   G_SPAWN_LEAVE_DESCRIPTORS_OPEN | G_SPAWN_CHILD_INHERITS_STDIN,
			   unblock, &interrupts, &result->pid, error))
		return false;
	g_autoptr(watch) watching =
		watch_start(&(watch_options){ { result->pid, .folder = chosen->folder },
					      .takes_tree = true,
					      .snapshot_nanoseconds = SECOND / 4 },
			    &interrupts, error);
	for (int number; (number = watch_wait(watching, UINT64_MAX, NULL));)
		if (number != SIGINT || tcgetpgrp(STDIN_FILENO) != getpgrp())
			kill(result->pid, number);
	waitpid(result->pid, &result->wait_status, 0);
	unblock(&interrupts);
	return true;
}

static int explain_command(why_options *chosen, char **arguments, GError **error)
{
	g_autofree char *name = g_path_get_basename(arguments[0]), *library = installed_library();
	if (!choose_folder(chosen, name, getpid(), error))
		return LAUNCH_FAILED;
	g_autoptr(GError) obstacle = NULL;
	g_autoptr(GPtrArray) refusals = g_ptr_array_new();
	if (!preflight_check(arguments[0], library, &obstacle))
		g_ptr_array_add(refusals, obstacle->message);
	launch_result result = { .failure = LAUNCH_FAILED };
	if (obstacle ? !run_with_snapshots(chosen, arguments, &result, error)
		     : !record_silently(
			       &(recording_options){ .folder = chosen->folder, .leaks = true },
			       arguments, &result, error))
		return result.failure;

	g_autoptr(GError) failure = NULL;
	if (!recording_count_dumps(chosen->folder, 0))
		command_say("%s ended before any dump was written", arguments[0]);
	else if (!explain(chosen, chosen->folder, refusals, &failure))
		command_say("%s", failure->message);
	fflush(stdout);
	return launch_end_alike(&result);
}

static bool explain_core(why_options *chosen, const char *core, GError **error)
{
	if (!choose_folder(chosen, "core", getpid(), error))
		return false;
	g_autofree char *path =
		snapshot_core(core, chosen->input.sysroot, chosen->folder, false, error);
	return path && explain(chosen, chosen->folder, NULL, error);
}

/* Fails for a program, which a user may well give in place of a run. */
static bool check_is_run(const char *path, GError **error)
{
	g_autoptr(GMappedFile) file = g_file_test(path, G_FILE_TEST_IS_REGULAR)
					      ? g_mapped_file_new(path, FALSE, NULL)
					      : NULL;
	if (!file || g_mapped_file_get_length(file) < sizeof(Elf32_Ehdr))
		return true;
	const Elf32_Ehdr *header = (const void *)g_mapped_file_get_contents(file);
	if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
		return true;
	g_set_error(error, DMPROF_ERROR, ERROR_INPUT,
		    "%s is a program, not a run; to run it, put -- before it", path);
	return false;
}

static int refuse(const char *message, GError **error)
{
	g_set_error_literal(error, DMPROF_ERROR, ERROR_USAGE, message);
	return STATUS_USAGE;
}

static int run_why(const command *self, int argc, char **argv, GError **error)
{
	g_auto(why_options) chosen = { { .needs_lines = true, .prints_warnings = true },
				       .attaches = TRUE };
	const GOptionEntry entries[] = {
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &chosen.folder,
		  "Write the run here (default: dmprof-NAME.PID)", "DIR" },
		{ "for", 0, 0, G_OPTION_ARG_FILENAME, &chosen.duration,
		  "Watch a PID for this long (default: 10)", "SECONDS" },
		{ "no-attach", 0, G_OPTION_FLAG_REVERSE, G_OPTION_ARG_NONE, &chosen.attaches,
		  "Only take snapshots of a PID, from outside", NULL },
		{ "max-pause", 0, 0, G_OPTION_ARG_FILENAME, &chosen.pause,
		  "To read a heap, pause for no longer than this (default: 0.5)", "SECONDS" },
		{ "json", 0, 0, G_OPTION_ARG_NONE, &chosen.is_json, "Print JSON, in bytes", NULL },
		MARKDOWN_OPTION,
		{ 0 },
	};
	bool is_command = g_strv_contains((const char *const *)argv, "--");
	g_auto(GStrv) arguments = run_options_parse(&chosen.input, self, entries, argc, argv, 1,
						    is_command ? UINT_MAX : 1, error);
	uint64_t nanoseconds = (uint64_t)USUAL_SECONDS * SECOND;
	if (!arguments || !command_check_format(chosen.is_json, error) ||
	    !command_read_seconds("--for", chosen.duration, &nanoseconds, error))
		return STATUS_USAGE;
	chosen.max_pause = chosen.attaches ? SNAPSHOT_DEFAULT_MAX_PAUSE : 0;
	if (!command_read_seconds("--max-pause", chosen.pause, &chosen.max_pause, error))
		return STATUS_USAGE;
	bool is_pid = !is_command && process_id_is_meant(arguments[0]);
	if (chosen.input.at)
		return refuse("why chooses its dumps itself; --at goes with dmprof summary", error);
	if (!is_pid && (chosen.duration || !chosen.attaches))
		return refuse("--for and --no-attach go only with a PID", error);
	if (!is_pid && chosen.pause)
		return refuse("--max-pause goes only with a PID", error);
	if (is_command)
		return explain_command(&chosen, arguments, error);
	/* With -o a file must be meant as a core, and the reader of cores says why it is none. */
	if (!is_pid && (core_is_file(arguments[0]) ||
			(chosen.folder && g_file_test(arguments[0], G_FILE_TEST_IS_REGULAR))))
		return explain_core(&chosen, arguments[0], error) ? STATUS_OK : STATUS_FAILED;
	if (!is_pid && chosen.folder)
		return refuse("-o goes only with a PID, a core file or a command", error);
	pid_t pid = is_pid ? process_id_parse(arguments[0], error) : 0;
	bool is_done = is_pid ? pid && explain_process(&chosen, pid, nanoseconds, error)
			      : check_is_run(arguments[0], error) &&
					explain(&chosen, arguments[0], NULL, error);
	return is_done ? STATUS_OK : STATUS_FAILED;
}

const command why_command = {
	.name = "why",
	.arguments = "RUN|PID|CORE",
	.summary = "Say what holds the memory of a process, a run or a command, and what to do",
	.example = "dmprof why 1234\n  dmprof why -- ./server --port 8080",
	.run = run_why,
};
