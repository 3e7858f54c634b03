#include "control/recording.h"

#include "base/error.h"
#include "capture/write/run_files.h"
#include "format/format.h"
#include "format/settings.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static bool refuse(const char *flag, const char *expected, const char *found, GError **error)
{
	g_set_error(error, DMPROF_ERROR, ERROR_USAGE, "%s: expected %s, found \"%s\"", flag,
		    expected, found);
	return false;
}

bool recording_check_options(const recording_options *options, GError **error)
{
	uint64_t number;
	int signal_number;
	if (options->interval && !setting_read_seconds(options->interval, &number))
		return refuse("--interval", "seconds, such as 0.5", options->interval, error);
	if (options->sample && !setting_read_size(options->sample, &number))
		return refuse("--sample", "a size, such as 512K", options->sample, error);
	if (options->signal && !setting_read_signal(options->signal, &signal_number))
		return refuse("--signal", "a signal that can be handled, such as USR2",
			      options->signal, error);
	if (options->max_disk &&
	    (!setting_read_size(options->max_disk, &number) || number < 1 << 20))
		return refuse("--max-disk", "a size of 1M or more", options->max_disk, error);
	bool samples = options->sample && setting_read_size(options->sample, &number) && number > 1;
	if (options->leaks && (samples || options->paused)) {
		g_set_error(
			error, DMPROF_ERROR, ERROR_USAGE,
			"--leaks does not go with --sample or --paused: a scan must know every block");
		return false;
	}
	if (options->no_thread && (options->interval || options->signal)) {
		g_set_error(error, DMPROF_ERROR, ERROR_USAGE,
			    "--no-thread does not go with --interval or --signal");
		return false;
	}
	return true;
}

bool recording_make_folder(const char *folder, GError **error)
{
	int fd = run_folder_open(folder);
	int cause = fd < 0 ? -fd : run_folder_check(fd);
	if (fd >= 0)
		close(fd);
	if (cause)
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "%s: %s", folder,
			    cause == ELOOP ? "a link that another user made, or a loop of links"
					   : g_strerror(cause));
	return !cause;
}

static GStrv prepend_to_list(GStrv environment, const char *name, const char *item)
{
	const char *others = g_environ_getenv(environment, name);
	g_autofree char *list = g_strconcat(item, others && *others ? ":" : NULL, others, NULL);
	return g_environ_setenv(environment, name, list, TRUE);
}

/* Ours comes first, so that an allocator that the user preloads is the one we pass calls on to. */
static GStrv preload(GStrv environment, const char *library)
{
	if (!strchr(library, ' '))
		return prepend_to_list(environment, "LD_PRELOAD", library);
	/* A space separates the entries of LD_PRELOAD, but not those of the search path. */
	g_autofree char *folder = g_path_get_dirname(library);
	g_autofree char *name = g_path_get_basename(library);
	return prepend_to_list(prepend_to_list(environment, "LD_LIBRARY_PATH", folder),
			       "LD_PRELOAD", name);
}

GStrv recording_environment(const recording_options *options, const char *library, GError **error)
{
	if (access(library, R_OK) != 0 || strchr(library, ':')) {
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "%s: %s", library,
			    strchr(library, ':') ? "a path with a colon cannot be preloaded"
						 : g_strerror(errno));
		return NULL;
	}
	/* Not $PWD, which may lead through links that the runtime would refuse. */
	g_autofree char *here = getcwd(NULL, 0);
	g_autofree char *folder = !here || g_path_is_absolute(options->folder)
					  ? g_strdup(options->folder)
					  : g_build_filename(here, options->folder, NULL);
	const struct {
		const char *name, *value;
	} variables[] = {
		{ VARIABLE_OUTPUT, folder },
		{ VARIABLE_INTERVAL, options->interval },
		{ VARIABLE_SAMPLE, options->sample },
		{ VARIABLE_SIGNAL, options->signal },
		{ VARIABLE_THREAD_NAMES, options->thread_names ? "1" : NULL },
		{ VARIABLE_LEAKS, options->leaks ? "1" : NULL },
		{ VARIABLE_PAUSED, options->paused ? "1" : NULL },
		{ VARIABLE_NO_CHILDREN, options->no_children ? "1" : NULL },
		{ VARIABLE_NO_THREAD, options->no_thread ? "1" : NULL },
		{ VARIABLE_NO_SCRIPT_FRAMES, options->no_script_frames ? "1" : NULL },
	};
	GStrv environment = preload(g_get_environ(), library);
	for (size_t i = 0; i < G_N_ELEMENTS(variables); i++)
		if (variables[i].value)
			environment = g_environ_setenv(environment, variables[i].name,
						       variables[i].value, TRUE);
	return environment;
}

unsigned recording_count_dumps(const char *folder, int pid)
{
	g_autofree char *pattern = pid ? g_strdup_printf("*.%d.*.heap", pid) : g_strdup("*.heap");
	g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
	unsigned count = 0;
	for (const char *name; listing && (name = g_dir_read_name(listing));) {
		g_autofree char *path = g_build_filename(folder, name, NULL);
		if (g_str_has_prefix(name, FORMAT_USER_FOLDER_PREFIX) &&
		    !g_file_test(path, G_FILE_TEST_IS_SYMLINK))
			count += recording_count_dumps(path, pid);
		count += g_pattern_match_simple(pattern, name);
	}
	return count;
}
