/* Children, which report what they have inherited. */
#include "steps.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

void child_reap(pid_t child)
{
	int status = 0;
	const char *result = outcome(child < 0 ? child : waitpid(child, &status, 0));
	report("child: %s, status %#x", result, status);
	/* A program that waits for all its children must find no other. */
	if (waitpid(-1, NULL, WNOHANG) >= 0)
		report("there is another child");
}

int child_main(void)
{
	step_list_descriptors();
	step_list_signals();
	return 7;
}

void step_fork(void)
{
	static void (*const jobs[])(void) = {
		step_allocate,     step_list_descriptors, step_lowest_descriptor,
		step_list_signals, step_timeout,          step_close_all,
	};
	pid_t child = fork();
	if (child == 0) {
		for (unsigned count = random_below(4); count > 0; count--)
			PICK(jobs)();
		if (random_below(4) == 0)
			raise(SIGTERM);
		(random_below(2) ? exit : _exit)((int)random_below(90));
	}
	child_reap(child);
}

void step_vfork(void)
{
	const char *path = random_below(3) ? program_path : "/nonexistent";
	/* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork) */
	pid_t child = vfork();
	if (child == 0) {
		execl(path, path, "child", NULL);
		_exit(127);
	}
	child_reap(child);
}

void step_spawn(void)
{
	char *arguments[] = { program_path, "child", NULL };
	char **environment = random_below(3) ? environ : (char *[]){ NULL };
	pid_t child;
	errno = posix_spawn(&child, program_path, NULL, NULL, arguments, environment);
	child_reap(errno ? -1 : child);
}
