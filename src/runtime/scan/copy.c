#include "runtime/scan/copy.h"
#include "runtime/track/peak.h"

#include "runtime/core/child.h"
#include "runtime/core/process.h"
#include "runtime/track/missed.h"

#include <signal.h>

enum {
	STACK_BYTES = 128 * 1024,
	PATIENCE = 2 * SECOND,
	RETRY_NANOSECONDS = 2 * MILLISECOND,
};

/* Both processes end with the thread that made them, and ignore what is sent to the whole group. */
static bool follow_parent(pid_t parent)
{
	SYSTEM_CALL(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
	SYSTEM_CALL(SYS_rt_sigprocmask, SIG_BLOCK, &(uint64_t){ UINT64_MAX }, NULL,
		    sizeof(uint64_t));
	return SYSTEM_CALL(SYS_getppid) == parent;
}

static int fork_paused(program_copy *copy)
{
	if (missed_is_resizing())
		return EBUSY;
	if (!unforked_copy(&copy->unforked))
		return ENOMEM;
	copy->pid = child_fork(CLONE_PARENT);
	if (copy->pid == 0)
		child_exit(follow_parent(copy->pause.pid) ? copy->search() : 1);
	return copy->pid < 0 ? -copy->pid : 0;
}

/* It shares the memory, and the thread-local variables, of the thread that waits for it. */
static int trace(void *data)
{
	program_copy *copy = data;
	if (!follow_parent(copy->pause.pid))
		return 1;
	uint64_t start = process_age();
	int error = pause_begin(&copy->pause) ?: fork_paused(copy);
	pause_end(&copy->pause);
	if (copy->pause.stop.threads.count || !error)
		copy->pause_nanoseconds += process_age() - start;
	copy->error = error;
	return 0;
}

static int run_tracer(program_copy *copy)
{
	copy->error = EPERM;
	int saved_errno = errno;
	pid_t tracer = clone(trace, (char *)copy->stack + STACK_BYTES,
			     CLONE_VM | CLONE_VFORK | CLONE_FILES | CLONE_UNTRACED, copy);
	if (tracer < 0)
		copy->error = errno;
	else
		child_await(tracer);
	errno = saved_errno;
	return copy->error;
}

/* Under Yama, only an ancestor may trace a process, unless the process names another. */
static int run_tracer_with_leave(program_copy *copy)
{
	int error = run_tracer(copy);
	if (error != EPERM || SYSTEM_CALL(SYS_prctl, PR_SET_PTRACER, copy->pause.pid) != 0)
		return error;
	error = run_tracer(copy);
	SYSTEM_CALL(SYS_prctl, PR_SET_PTRACER, 0);
	return error;
}

static int copy_between_resizes(program_copy *copy)
{
	int error = EBUSY;
	uint64_t start = process_age(), now = start;
	missed_hold_resizes(true);
	for (; error == EBUSY && now < start + PATIENCE; now = process_age()) {
		peak_skip();
		if (missed_is_resizing())
			system_sleep(MILLISECOND / 20);
		else
			error = run_tracer_with_leave(copy);
	}
	missed_hold_resizes(false);
	return error;
}

int copy_make(program_copy *copy)
{
	if (!copy->stack && !(copy->stack = arena_take_lasting(STACK_BYTES)))
		return ENOMEM;
	uint64_t deadline = process_age() + PATIENCE;
	int error;
	while ((error = copy_between_resizes(copy)) == EINPROGRESS && process_age() < deadline)
		system_sleep(RETRY_NANOSECONDS);
	arena_release(copy->stack, STACK_BYTES);
	return error;
}
