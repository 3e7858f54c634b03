/*
 * bin/dmprof in the portable archive. It runs the real command on the loader and the libraries in
 * lib/dmprof. They are named by arguments, so a recorded program gets the environment unchanged,
 * which a shell script here could not promise.
 */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

static int fail(const char *path, const char *advice)
{
	fprintf(stderr, "dmprof: %s: %s%s\n", path, strerror(errno), advice);
	return 127;
}

int main(int argc, char **argv)
{
	char self[PATH_MAX];
	const char *started_as = (const char *)getauxval(AT_EXECFN);
	if (!realpath(started_as, self) && !realpath("/proc/self/exe", self))
		return fail(started_as, "");

	/* The loader is called dmprof, because the kernel names a process after its file. */
	int folder_length = (int)(strrchr(self, '/') - self);
	char loader[PATH_MAX + 32], command[PATH_MAX + 32];
	snprintf(loader, sizeof(loader), "%.*s/../lib/dmprof/dmprof", folder_length, self);
	snprintf(command, sizeof(command), "%.*s/../lib/dmprof/command", folder_length, self);

	/* src/cli/installed.c finds the archive's other files from argv[0]. */
	char *first[] = { loader, "--library-path", "$ORIGIN", "--argv0", self, command };
	size_t count = sizeof(first) / sizeof(*first);
	char **arguments = calloc(count + (size_t)argc + 1, sizeof(*arguments));
	if (!arguments)
		return fail(self, "");
	memcpy(arguments, first, sizeof(first));
	for (int i = 1; i < argc; i++)
		arguments[count++] = argv[i];

	execv(loader, arguments);
	int status = fail(loader, "; bin/dmprof must stay in its folder, but you can link to it");
	free(arguments);
	return status;
}
