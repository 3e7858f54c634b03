#include "cli/run_options.h"

#include "base/error.h"
#include "cli/installed.h"
#include "cli/output_file.h"
#include "cli/process_id.h"
#include "cli/progress.h"
#include "report/words.h"

#include <malloc.h>
#include <stdio.h>
#include <unistd.h>

void run_options_clear(run_options *input)
{
	g_free(input->process);
	g_free(input->at);
	g_strfreev(input->process_pair);
	g_strfreev(input->at_pair);
	g_free(input->sysroot);
	g_free(input->own);
	g_strfreev(input->debug_dirs);
	g_clear_pointer(&input->selection, selection_free);
	g_clear_pointer(&input->policies, g_ptr_array_unref);
}

/* GLib's answer to running out of memory is a core dump, which a large input does not deserve. */
static void refuse_without_memory(const char *domain, GLogLevelFlags level, const char *message,
				  void *data)
{
	if (!strstr(message, "failed to allocate")) {
		g_log_default_handler(domain, level, message, data);
		return;
	}
	progress_clear();
	output_file_abandon();
	fputs("dmprof: out of memory\n", stderr);
	_exit(STATUS_FAILED);
}

/* An option that is given twice means the same as one with a comma. */
static bool split_pair(const char *option, GStrv *values, GError **error)
{
	if (!*values)
		return true;
	g_autofree char *joined = g_strjoinv(",", *values);
	g_strfreev(*values);
	*values = g_strsplit(joined, ",", -1);
	if (g_strv_length(*values) == 1 || g_strv_length(*values) == 2)
		return true;
	g_set_error(error, DMPROF_ERROR, ERROR_USAGE,
		    "%s takes one value for both runs, or OLD,NEW, not \"%s\"", option, joined);
	return false;
}

static void warn_unless_folder(const char *option, const char *path)
{
	if (path && !g_file_test(path, G_FILE_TEST_IS_DIR))
		g_warning("%s: %s is not a folder", option, path);
}

typedef struct {
	char *focus, *ignore, *hide;
	GStrv where;
} selection_texts;

static void selection_texts_clear(selection_texts *given)
{
	g_free(given->focus);
	g_free(given->ignore);
	g_free(given->hide);
	g_strfreev(given->where);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(selection_texts, selection_texts_clear)

static void add_selection_entries(GOptionContext *options, selection_texts *given)
{
	const GOptionEntry entries[] = {
		{ "focus", 0, 0, G_OPTION_ARG_FILENAME, &given->focus,
		  "Count only stacks with a function, file or module that matches", "REGEX" },
		{ "ignore", 0, 0, G_OPTION_ARG_FILENAME, &given->ignore,
		  "Leave out stacks with a frame that matches", "REGEX" },
		{ "hide", 0, 0, G_OPTION_ARG_FILENAME, &given->hide,
		  "Charge the memory of frames that match to their callers", "REGEX" },
		{ "where", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &given->where,
		  "Count only the row of this name; may be repeated", "DIM=NAME" },
		{ 0 },
	};
	g_option_context_add_main_entries(options, entries, NULL);
}

static bool parse_selection(run_options *input, const selection_texts *given, GError **error)
{
	row_selection *chosen = input->selection =
		selection_parse(given->focus, given->ignore, given->hide, given->where, error);
	if (!chosen)
		return false;
	input->needs_lines |= chosen->focus || chosen->ignore || chosen->hide ||
			      nesting_needs_lines(&chosen->dimensions);
	if (nesting_needs_scan(&chosen->dimensions))
		input->scan = SCAN_NEEDED;
	return true;
}

bool run_options_select_components(const run_options *input)
{
	return input->selection && nesting_has(&input->selection->dimensions, DIMENSION_COMPONENT);
}

GStrv run_options_parse(run_options *input, const command *self, const GOptionEntry *entries,
			int argc, char **argv, unsigned fewest, unsigned most, GError **error)
{
	g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, refuse_without_memory,
			  NULL);

	/* Arguments are taken as file names so that their bytes are kept in any locale. */
	const GOptionEntry for_one[] = {
		{ "process", 0, 0, G_OPTION_ARG_FILENAME, &input->process,
		  input->takes_all ? "In a folder, read this process, or all as one"
				   : "In a folder, read this process",
		  input->takes_all ? "PID|NAME|NAME.PID|all" : "PID|NAME|NAME.PID" },
		{ "at", 0, 0, G_OPTION_ARG_FILENAME, &input->at, "In a folder, read this dump",
		  "peak|first|last|scan|NUMBER" },
		{ 0 },
	};
	const GOptionEntry for_two[] = {
		{ "process", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &input->process_pair,
		  "In folders, read these processes: PID, NAME, NAME.PID or all", "BOTH|OLD,NEW" },
		{ "at", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &input->at_pair,
		  "In folders, read these dumps: peak, first, last, scan or a number",
		  "BOTH|OLD,NEW" },
		{ 0 },
	};
	const GOptionEntry shared[] = {
		{ "own", 0, 0, G_OPTION_ARG_FILENAME, &input->own,
		  "Your code is in the sources and modules that match", "REGEX" },
		{ "keep", 0, 0, G_OPTION_ARG_NONE, &input->keep,
		  "Save what symbolizing needs beside the run", NULL },
		{ "sysroot", 0, 0, G_OPTION_ARG_FILENAME, &input->sysroot,
		  "Look for binaries under DIR", "DIR" },
		{ "debug-dir", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &input->debug_dirs,
		  "Look for debug files in DIR too", "DIR" },
		{ 0 },
	};
	g_autoptr(GOptionContext) options = command_options(self);
	if (entries)
		g_option_context_add_main_entries(options, entries, NULL);
	g_auto(selection_texts) given = { 0 };
	if (input->selects_rows)
		add_selection_entries(options, &given);
	g_option_context_add_main_entries(options, input->compares_runs ? for_two : for_one, NULL);
	g_option_context_add_main_entries(options, shared, NULL);
	g_auto(GStrv) arguments = command_parse(self, options, argc, argv, fewest, most, error);
	if (!arguments || !split_pair("--process", &input->process_pair, error) ||
	    !split_pair("--at", &input->at_pair, error) ||
	    (input->selects_rows && !parse_selection(input, &given, error)))
		return NULL;
	warn_unless_folder("--sysroot", input->sysroot);
	for (char **folder = input->debug_dirs; folder && *folder; folder++)
		warn_unless_folder("--debug-dir", *folder);
	return g_steal_pointer(&arguments);
}

const policy *run_options_load_policy(run_options *input, const char *name, GError **error)
{
	g_autofree char *folder = installed_policy_folder();
	policy *rules = policy_load(folder, name ? name : DEFAULT_POLICY, error);
	if (!rules)
		return NULL;
	if (!input->policies)
		input->policies = g_ptr_array_new_with_free_func((GDestroyNotify)policy_free);
	g_ptr_array_add(input->policies, rules);
	if (run_options_select_components(input))
		input->selection->rules = rules;
	input->needs_lines |= policy_needs_lines(rules);
	if (policy_needs_scan(rules))
		input->scan = MAX(input->scan, SCAN_PREFERRED);
	return rules;
}

static value_id usual_value(const run_options *input)
{
	char *const *pair = input->process_pair;
	if (!pair)
		return query_usual_value(input->process);
	return MAX(query_usual_value(pair[0]), query_usual_value(pair[1]));
}

char *run_options_list_values(value_id first, value_id last)
{
	GString *list = g_string_new(NULL);
	for (value_id value = first; value <= last; value++)
		g_string_append_printf(list, "%s%s", list->len ? ", " : "", value_name(value));
	return g_string_free(list, FALSE);
}

bool run_options_parse_value(const run_options *input, const char *name, const char *owner,
			     value_id first, value_id last, value_id *value, GError **error)
{
	if (!name) {
		*value = first == VALUE_RESIDENT ? usual_value(input) : first;
		return true;
	}
	for (*value = first; *value <= last; ++*value)
		if (g_str_equal(name, value_name(*value)))
			return true;
	g_autofree char *valid = run_options_list_values(first, last);
	g_set_error(error, DMPROF_ERROR, ERROR_USAGE, "%s has no value \"%s\"; it has %s", owner,
		    name, valid);
	return false;
}

void run_options_warn(GPtrArray *paragraphs)
{
	for (size_t i = 0; i < paragraphs->len; i++)
		g_warning("%s", (const char *)paragraphs->pdata[i]);
	g_ptr_array_unref(paragraphs);
}

static void note_residency(const run *files, const char *path)
{
	const dump_meta *meta = &run_dump_at(files, files->chosen)->meta;
	if (!dump_has_residency(meta))
		g_message(
			"%s: profiles from %s hold no residency; sizes are live bytes as allocated",
			path, meta->other_profiler);
}

static void warn_unless_scanned(const run *files)
{
	const process_dump *chosen = run_dump_at(files, files->chosen);
	if (!chosen->meta.is_scanned)
		g_warning(
			"%s has no scan, and the policy's \"holder\" keys match only in dumps that have one",
			chosen->path);
}

/* The folder moves as a whole, so --keep is for all of its processes that were asked for. */
static bool keep_others(const choice *made, profile_options options, GError **error)
{
	options.choice = (choice_request){ 0 };
	options.detail = SYMBOLS_NAMES;
	options.with_history = false;
	for (size_t i = 0; i < made->processes->len; i++) {
		const process *other = made->processes->pdata[i];
		if (other == made->process)
			continue;
		g_autoptr(run_profile) kept =
			profile_open(process_peak(other)->path, &options, error);
		if (!kept)
			return false;
	}
	return true;
}

run_profile *run_options_open_choice(const run_options *input, const choice_request *request,
				     const char *path, GError **error)
{
	if (process_id_is_meant(path)) {
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT,
			    "%s: no such run; for the process with that id, use dmprof why %s, "
			    "which also leaves a run",
			    path, path);
		return NULL;
	}
	g_autofree char *data_folder = installed_data_folder();
	g_autofree char *wrappers_path = g_build_filename(data_folder, "wrappers.txt", NULL);
	g_autofree char *libraries_path = g_build_filename(data_folder, "libraries.txt", NULL);
	profile_options options = {
		.choice = *request,
		.symbols = { .sysroot = input->sysroot,
			     .debug_dirs = (const char *const *)input->debug_dirs,
			     .keep = input->keep,
			     .progress = input->progress ? input->progress : progress_show },
		.detail = input->needs_lines ? SYMBOLS_LINES : SYMBOLS_NAMES,
		.with_history = input->with_history,
		.wrappers_path = wrappers_path,
		.libraries_path = libraries_path,
		.own_expression = input->own,
		.selection = input->selection,
	};
	run_profile *profile = profile_open(path, &options, error);
	if (profile && input->keep && !keep_others(&profile_run(profile)->choice, options, error))
		g_clear_pointer(&profile, profile_free);
	progress_clear();
	if (profile)
		note_residency(profile_run(profile), path);
	if (profile && input->scan == SCAN_PREFERRED)
		warn_unless_scanned(profile_run(profile));
	if (profile && !input->prints_warnings)
		run_options_warn(words_of_run(profile_run(profile)));

	/*
	 * Each dump needs the same arrays as the last, so their pages are kept instead of unmapped.
	 * The very largest are not, since each would leave holes of its own size as it grew.
	 */
	mallopt(M_MMAP_THRESHOLD, 32 << 20);
	mallopt(M_TRIM_THRESHOLD, INT_MAX);
	return profile;
}

run_profile *run_options_open(const run_options *input, const char *path, GError **error)
{
	choice_request request = { .process = input->process,
				   .at = input->at,
				   .is_first_dump = input->is_first_dump,
				   .starts_series = input->starts_series,
				   .value = input->value,
				   .is_usual_value = input->is_usual_value,
				   .takes_all = input->takes_all,
				   .scan = input->scan };
	return run_options_open_choice(input, &request, path, error);
}

static run_profile *open_scan(const void *input, const char *path, GError **error)
{
	run_options one = *(const run_options *)input;
	one.prints_warnings = true;
	return run_options_open(&one, path, error);
}

leaks *run_options_read_leaks(const run_options *input, run_profile *profile, const policy *rules,
			      leaks_scope scope, GError **error)
{
	return leaks_read(profile, rules, scope, open_scan, input, error);
}

static char *value_for(GStrv pair, run_side side)
{
	return pair ? pair[pair[1] ? side : 0] : NULL;
}

run_profile *run_options_open_side(const run_options *input, run_side side, const char *path,
				   const char *default_at, GError **error)
{
	run_options one = *input;
	one.process = value_for(input->process_pair, side);
	one.at = input->at_pair ? value_for(input->at_pair, side) : (char *)default_at;
	return run_options_open(&one, path, error);
}
