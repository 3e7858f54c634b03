/* fork, and the functions of glibc's that call it past the hook. */
#include "runtime/core/descriptors.h"
#include "runtime/core/lock.h"
#include "runtime/core/real_functions.h"
#include "runtime/hooks/hooks.h"
#include "runtime/hooks/interrupted.h"
#include "runtime/lifecycle/forking.h"
#include "runtime/lifecycle/helper.h"

#include <pthread.h>
#include <pty.h>
#include <sched.h>
#include <signal.h>

REAL_DECLARE(daemon);
REAL_DECLARE(fork);
REAL_DECLARE(forkpty);

extern pid_t libc_bare_fork(void) __asm__("_Fork") __attribute__((weak));

/* Forks without taking a lock or running a handler. */
static pid_t bare_fork(void)
{
	if (libc_bare_fork)
		return libc_bare_fork();
	/*
	 * glibc keeps a thread's id, so the kernel must renew it. Processors differ in which of the
	 * last two arguments says where.
	 */
	uintptr_t *tid = (uintptr_t *)pthread_self() + THREAD_BLOCK_TID_WORD;
	return (pid_t)syscall(SYS_clone, CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID | SIGCHLD, NULL,
			      NULL, tid, tid);
}

/* Returns whether the descriptors are held, for a child to take over. */
static bool begin_fork(void)
{
	if (!process_writes_dumps() || !lock_may_take(LOCK_REQUESTS) || !process_is_ours())
		return false;
	bool is_held = descriptors_hold();
	descriptors_fetch();
	return is_held;
}

static void end_fork(const bool *is_held)
{
	forking_finish();
	descriptors_release(is_held);
}

#define FORKING() __attribute__((cleanup(end_fork), unused)) const bool is_held = begin_fork()

static pid_t fork_once(void)
{
	FORKING();
	return REAL(fork)();
}

EXPORTED pid_t fork(void)
{
	/* With a second thread, glibc's fork takes its own lock and malloc's. */
	if (process_writes_dumps() && lock_holder_is_interrupted())
		return bare_fork();
	pid_t child = fork_once();
	return child < 0 && errno == EAGAIN && helper_make_room() ? fork_once() : child;
}

EXPORTED int daemon(int keeps_folder, int keeps_descriptors)
{
	FORKING();
	return REAL(daemon)(keeps_folder, keeps_descriptors);
}

EXPORTED int forkpty(int *terminal, char *name, const struct termios *modes,
		     const struct winsize *size)
{
	FORKING();
	return REAL(forkpty)(terminal, name, modes, size);
}
