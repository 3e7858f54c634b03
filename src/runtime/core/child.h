/*
 * The runtime's own child processes. They send no signal when they end, so the program gets no
 * SIGCHLD and its wait() passes them over. They run none of its fork handlers.
 */
#pragma once

#include "runtime/core/runtime.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>

/* Like fork(2), with further flags of clone(2). Returns a negative error number if it fails. */
static inline pid_t child_fork(unsigned long flags)
{
	return (pid_t)SYSTEM_CALL(SYS_clone, flags | CLONE_UNTRACED);
}

/* Keeps a crash of the calling child, which must have memory of its own, from dumping core. */
static inline void child_forbid_core(void)
{
	SYSTEM_CALL(SYS_prctl, PR_SET_DUMPABLE, 0);
}

static inline _Noreturn void child_exit(int status)
{
	for (;;)
		system_call6(SYS_exit_group, status, 0, 0, 0, 0, 0);
}

/* Waits for a child to end, and returns whether it exited with status 0. */
static inline bool child_await(pid_t child)
{
	int status = 1;
	while (system_call6(SYS_wait4, child, (long)&status, __WALL, 0, 0, 0) == -EINTR)
		;
	return status == 0;
}
