#include "cli/output_file.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *volatile unfinished_path;

void output_file_abandon(void)
{
	if (unfinished_path)
		unlink(unfinished_path);
}

static void remove_and_end(int number)
{
	output_file_abandon();
	raise(number);
}

static void remove_on_signals(const char *path)
{
	static const int numbers[] = { SIGHUP, SIGINT, SIGTERM, SIGXFSZ };
	unfinished_path = path;
	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
		struct sigaction now,
			ours = { .sa_handler = remove_and_end, .sa_flags = SA_RESETHAND };
		if (sigaction(numbers[i], NULL, &now) == 0 && now.sa_handler == SIG_DFL)
			sigaction(numbers[i], &ours, NULL);
	}
}

/* These names are links, but to what the caller opened for us. -1 for any other. */
static int named_descriptor(const char *path)
{
	if (g_str_equal(path, "/dev/stdout"))
		return STDOUT_FILENO;
	if (g_str_equal(path, "/dev/stderr"))
		return STDERR_FILENO;
	guint64 number;
	if ((g_str_has_prefix(path, "/dev/fd/") || g_str_has_prefix(path, "/proc/self/fd/")) &&
	    g_ascii_string_to_unsigned(strrchr(path, '/') + 1, 10, 0, INT_MAX, &number, NULL))
		return (int)number;
	return -1;
}

static int open_descriptor(output_file *output, const char *path)
{
	int given = path ? named_descriptor(path) : STDOUT_FILENO;
	if (given >= 0)
		return fcntl(given, F_DUPFD_CLOEXEC, 0);

	struct stat status;
	if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode))
		/* O_CREAT has the kernel apply fs.protected_fifos to a stranger's pipe. */
		return open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC, 0600);

	g_autofree char *folder = g_path_get_dirname(path);
	char *temporary_path = g_build_filename(folder, ".dmprof-XXXXXX", NULL);
	int descriptor = g_mkstemp_full(temporary_path, O_WRONLY | O_CLOEXEC, 0600);
	if (descriptor < 0) {
		g_free(temporary_path);
		return -1;
	}
	output->temporary_path = temporary_path;
	remove_on_signals(temporary_path);
	return descriptor;
}

static bool fail(const output_file *output, GError **error)
{
	g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "%s: %s", output->name, g_strerror(errno));
	return false;
}

output_file *output_file_open(const char *path, GError **error)
{
	if (g_strcmp0(path, "-") == 0)
		path = NULL;
	g_autoptr(output_file) output = g_new0(output_file, 1);
	output->name = g_strdup(path ? path : "standard output");
	int descriptor = open_descriptor(output, path);
	if (descriptor >= 0 && (output->stream = fdopen(descriptor, "w")))
		return g_steal_pointer(&output);

	fail(output, error);
	if (descriptor >= 0)
		close(descriptor);
	return NULL;
}

bool output_file_commit(output_file *output, GError **error)
{
	if (fflush(output->stream) != 0 || ferror(output->stream) ||
	    fclose(g_steal_pointer(&output->stream)) != 0 ||
	    (output->temporary_path && rename(output->temporary_path, output->name) != 0))
		return fail(output, error);
	unfinished_path = NULL;
	g_clear_pointer(&output->temporary_path, g_free);
	return true;
}

void output_file_free(output_file *output)
{
	if (output->stream)
		fclose(output->stream);
	if (output->temporary_path)
		unlink(output->temporary_path);
	unfinished_path = NULL;
	g_free(output->temporary_path);
	g_free(output->name);
	g_free(output);
}
