/* Children that end with no chance of a last dump, and the calls by which a parent learns how. */
#include "cases.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

static pid_t start_child(void (*end)(void))
{
	pid_t child = fork();
	REQUIRE(child >= 0);
	if (child == 0)
		end();
	return child;
}

/* The kernel does not let a fault be blocked, and takes the default action instead. */
static void crash(void)
{
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	*(volatile char *)keep(NULL) = 1;
}

static void be_killed(void)
{
	raise(SIGKILL);
}

/*
 * It restores the default action past the hooks, as does a runtime that makes its own system calls.
 */
static void be_terminated(void)
{
	const unsigned long default_action[4] = { 0 };
	syscall(SYS_rt_sigaction, SIGTERM, default_action, NULL, sizeof(long));
	raise(SIGTERM);
}

static void exit_at_once(void)
{
	_exit(0);
}

static void children(void)
{
	siginfo_t found;
	printf("%d\n", start_child(crash));
	REQUIRE(wait(NULL) > 0);
	printf("%d\n", start_child(be_killed));
	REQUIRE(waitid(P_ALL, 0, &found, WEXITED) == 0 && found.si_status == SIGKILL);
	printf("%d\n", start_child(be_terminated));
	REQUIRE(wait4(-1, NULL, 0, NULL) > 0);
	printf("%d\n", start_child(be_terminated));
	REQUIRE(wait3(NULL, 0, NULL) > 0);
	for (int i = 0, status; i < 40; i++)
		REQUIRE(waitpid(start_child(exit_at_once), &status, 0) > 0 && status == 0);
}

CASES({ "children", children }, { "crash", crash }, { "killed", be_killed })
