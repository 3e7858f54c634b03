/*
 * Calls that must not meet our thread. The kernel refuses some namespaces to a process with two
 * threads. glibc makes every thread change its ids, and aborts if one cannot because it lacks the
 * caller's capabilities; and capset would leave it with those that the caller gave up. So the
 * thread ends for the call, and its successor is as the caller now is.
 */
#include "runtime/core/real_functions.h"
#include "runtime/hooks/hooks.h"
#include "runtime/hooks/interrupted.h"
#include "runtime/lifecycle/helper.h"

#include <grp.h>
#include <sched.h>

/* glibc has it, but no header for it. */
EXPORTED int capset(void *header, const void *capabilities);

#define DEFINE_HOOK(name, parameters, arguments)                                                   \
	REAL_DECLARE(name);                                                                        \
	EXPORTED int name parameters                                                               \
	{                                                                                          \
		bool was_suspended = !allocator_is_interrupted() && helper_suspend();              \
		int result = REAL(name) arguments; /* NOLINT(bugprone-macro-parentheses) */        \
		if (was_suspended)                                                                 \
			helper_resume();                                                           \
		return result;                                                                     \
	}

DEFINE_HOOK(unshare, (int flags), (flags))
DEFINE_HOOK(setns, (int fd, int type), (fd, type))
DEFINE_HOOK(chroot, (const char *path), (path))
DEFINE_HOOK(capset, (void *header, const void *capabilities), (header, capabilities))

DEFINE_HOOK(setuid, (uid_t user), (user))
DEFINE_HOOK(seteuid, (uid_t user), (user))
DEFINE_HOOK(setreuid, (uid_t real, uid_t effective), (real, effective))
DEFINE_HOOK(setresuid, (uid_t real, uid_t effective, uid_t saved), (real, effective, saved))

DEFINE_HOOK(setgid, (gid_t group), (group))
DEFINE_HOOK(setegid, (gid_t group), (group))
DEFINE_HOOK(setregid, (gid_t real, gid_t effective), (real, effective))
DEFINE_HOOK(setresgid, (gid_t real, gid_t effective, gid_t saved), (real, effective, saved))
DEFINE_HOOK(setgroups, (size_t count, const gid_t *groups), (count, groups))
DEFINE_HOOK(initgroups, (const char *user, gid_t group), (user, group))

REAL_DECLARE(fork);

/* With a second thread, glibc's fork takes malloc's locks. _Fork takes none, and runs no handlers.
 */
EXPORTED pid_t fork(void)
{
	return process_writes_dumps() && allocator_is_interrupted() ? _Fork() : REAL(fork)();
}
