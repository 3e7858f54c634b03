#include "cli/reading.h"

#include "cli/installed.h"
#include "cli/progress.h"

#include <malloc.h>
#include <stdio.h>
#include <unistd.h>

void reading_clear(reading *input)
{
	g_free(input->process);
	g_free(input->at);
	g_free(input->sysroot);
	g_strfreev(input->debug_dirs);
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
	fputs("dmprof: out of memory\n", stderr);
	_exit(STATUS_FAILED);
}

GStrv reading_parse(reading *input, const command *self, const GOptionEntry *entries, int argc,
		    char **argv, unsigned fewest, unsigned most, GError **error)
{
	g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, refuse_without_memory,
			  NULL);

	/* Arguments are taken as file names so that their bytes are kept in any locale. */
	const GOptionEntry shared[] = {
		{ "process", 0, 0, G_OPTION_ARG_FILENAME, &input->process,
		  "In a folder, read this process", "PID|NAME|NAME.PID" },
		{ "at", 0, 0, G_OPTION_ARG_FILENAME, &input->at, "In a folder, read this dump",
		  "peak|first|last|NUMBER" },
		{ "keep", 0, 0, G_OPTION_ARG_NONE, &input->keep,
		  "Save what symbolizing needs beside the run", NULL },
		{ "sysroot", 0, 0, G_OPTION_ARG_FILENAME, &input->sysroot,
		  "Look for binaries under DIR", "DIR" },
		{ "debug-dir", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &input->debug_dirs,
		  "Look for debug files in DIR too", "DIR" },
		G_OPTION_ENTRY_NULL,
	};
	g_autoptr(GOptionContext) options = command_options(self);
	if (entries)
		g_option_context_add_main_entries(options, entries, NULL);
	g_option_context_add_main_entries(options, shared, NULL);
	return command_parse(self, options, argc, argv, fewest, most, error);
}

const policy *reading_load_policy(reading *input, const char *name, GError **error)
{
	g_autofree char *folder = installed_policy_folder();
	policy *rules = policy_load(folder, name ? name : READING_DEFAULT_POLICY, error);
	if (!rules)
		return NULL;
	if (!input->policies)
		input->policies = g_ptr_array_new_with_free_func((GDestroyNotify)policy_free);
	g_ptr_array_add(input->policies, rules);
	input->needs_lines |= policy_needs_lines(rules);
	return rules;
}

static void note_residency(const run *files, const char *path)
{
	const dump_meta *meta = &run_dump_at(files, files->chosen)->meta;
	if (!dump_has_residency(meta))
		g_message(
			"%s: profiles from %s hold no residency; sizes are live bytes as allocated",
			path, meta->other_profiler);
}

profile *reading_open(const reading *input, const char *path, GError **error)
{
	g_autofree char *data_folder = installed_data_folder();
	g_autofree char *wrappers_path = g_build_filename(data_folder, "wrappers.txt", NULL);
	profile_options options = {
		.choice = { input->process, input->at, input->is_first_dump, input->starts_series },
		.symbols = { .sysroot = input->sysroot,
			     .debug_dirs = (const char *const *)input->debug_dirs,
			     .keep = input->keep,
			     .progress = progress_show },
		.detail = input->needs_lines ? SYMBOLS_LINES : SYMBOLS_NAMES,
		.with_history = input->with_history,
		.wrappers_path = wrappers_path,
	};
	profile *opened = profile_open(path, &options, error);
	progress_clear();
	if (opened)
		note_residency(profile_run(opened), path);

	/* Each dump needs the same large arrays as the last: keep their pages instead of unmapping.
	 */
	mallopt(M_MMAP_MAX, 0);
	mallopt(M_TRIM_THRESHOLD, INT_MAX);
	return opened;
}
