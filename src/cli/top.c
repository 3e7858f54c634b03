#include "report/top/top.h"
#include "cli/installed.h"
#include "cli/process_id.h"
#include "cli/run_options.h"
#include "control/attach.h"
#include "control/ctl_client.h"
#include "run/process/recorded.h"

#include <ftw.h>
#include <signal.h>
#include <stdio.h>

typedef struct {
	run_options input;
	const char *path;
} run_source;

static run_profile *open_run(void *data, const choice_request *request, GError **error)
{
	const run_source *source = data;
	return run_options_open_choice(&source->input, request, source->path, error);
}

static bool take_dump(pid_t pid, GError **error)
{
	g_autofree char *path = ctl_send(pid, CONTROL_DUMP, error);
	return path != NULL;
}

/* A file or folder whose name is a number comes before the process. */
static bool is_process_id(const char *argument)
{
	return *argument && !argument[strspn(argument, "0123456789")] &&
	       !g_file_test(argument, G_FILE_TEST_EXISTS);
}

/* A process that top itself has attached to, and the temporary folder of its run. */
typedef struct {
	attachment *attached;
	char *folder;
} visit;

static int remove_entry(const char *path, const struct stat *file, int type, struct FTW *place)
{
	(void)file, (void)type, (void)place;
	remove(path);
	return 0;
}

static void visit_end(visit *made)
{
	g_clear_pointer(&made->attached, attachment_free);
	if (made->folder)
		nftw(made->folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
	g_clear_pointer(&made->folder, g_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(visit, visit_end)

static bool visit_begin(visit *made, pid_t pid, const char *sample, recorded_place *place,
			GError **error)
{
	g_autofree char *library = installed_library();
	if (!(made->folder = g_dir_make_tmp("dmprof-top-XXXXXX", error)))
		return false;
	made->attached = attachment_start(
		&(attach_options){ pid, library, made->folder, .sample = sample }, error);
	if (!made->attached)
		return false;
	recorded_place_clear(place);
	*place = (recorded_place){ g_strdup(attachment_folder(made->attached)),
				   g_strdup_printf("%d", attachment_run_pid(made->attached)) };
	return true;
}

static int run_top(const command *self, int argc, char **argv, GError **error)
{
	g_auto(run_options) input = { .takes_all = true,
				      .selects_rows = true,
				      .needs_lines = true,
				      .prints_warnings = true,
				      .progress = top_show_progress };
	g_autofree char *by = NULL, *value = NULL, *policy_name = NULL, *sample = NULL;
	const GOptionEntry entries[] = {
		{ "by", 0, 0, G_OPTION_ARG_FILENAME, &by,
		  "Start with rows of this dimension, which open into the next", "DIM[,DIM]" },
		{ "value", 0, 0, G_OPTION_ARG_FILENAME, &value,
		  "Start with this value, such as private or blocks", "VALUE" },
		{ "policy", 'p', 0, G_OPTION_ARG_FILENAME, &policy_name,
		  "Name components by this policy, not " DEFAULT_POLICY, "POLICY" },
		{ "sample", 0, 0, G_OPTION_ARG_FILENAME, &sample,
		  "If it attaches, record one block in this many bytes", "BYTES" },
		{ 0 },
	};
	g_auto(GStrv) arguments = run_options_parse(&input, self, entries, argc, argv, 1, 1, error);
	if (!arguments)
		return STATUS_FAILED;
	installed_offer_terminfo();
	session_options options = { .path = arguments[0],
				    .process = input.process,
				    .at = input.at,
				    .has_value = value != NULL,
				    .open = open_run,
				    .take_dump = take_dump };
	if (!run_options_parse_value(&input, value, self->name, VALUE_RESIDENT, VALUE_TIME - 1,
				     &options.value, error) ||
	    !nesting_parse(by ? by : "caller", &options.levels, error) ||
	    !(options.rules = run_options_load_policy(&input, policy_name, error)) ||
	    !top_check_terminal(error))
		return STATUS_FAILED;

	g_auto(recorded_place) place = { 0 };
	g_auto(visit) made = { 0 };
	if (is_process_id(arguments[0])) {
		pid_t pid = process_id_parse(arguments[0], error);
		if (!pid || !recorded_find(pid, &place, error))
			return STATUS_FAILED;
		if (!place.folder && !visit_begin(&made, pid, sample, &place, error))
			return STATUS_FAILED;
		if (made.attached && !input.sysroot)
			input.sysroot = g_strdup(attachment_root(made.attached));
		options.path = place.folder;
		options.process = input.process ? input.process : place.pid_text;
	}

	run_source source = { input, options.path };
	options.data = &source;
	int signal_number;
	bool has_run = top_run(&options, &signal_number, error);
	visit_end(&made);
	if (signal_number)
		raise(signal_number);
	return has_run ? STATUS_OK : STATUS_FAILED;
}

const command top_command = {
	.name = "top",
	.arguments = "RUN|PID",
	.summary = "Watch a process's memory live, in the terminal",
	.example = "dmprof top 1234",
	.run = run_top,
};
