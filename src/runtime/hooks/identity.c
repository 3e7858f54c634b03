/*
 * Calls that must not meet the helper thread. The kernel refuses some namespaces to a process with
 * two threads. glibc makes every thread change its ids, and aborts if one cannot because it lacks
 * the caller's capabilities; and capset would leave the helper with those that the caller gave up.
 * So the helper ends for the call, and its successor has the identity that the caller now has.
 *
 * Some servers change their effective ids for every request, and that must be cheap. A process that
 * can always become root again loses nothing if its helper stays as it was, so there it is left
 * running.
 */
#include "runtime/core/process.h"
#include "runtime/core/real_functions.h"
#include "runtime/core/requests.h"
#include "runtime/hooks/hooks.h"
#include "runtime/hooks/interrupted.h"
#include "runtime/lifecycle/confinement.h"
#include "runtime/lifecycle/helper.h"

#include <grp.h>
#include <linux/capability.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>

/* glibc has it, but no header for it. */
EXPORTED int capset(void *header, const void *capabilities);

/*
 * The helper that has been left out of a change of ids. glibc must not make it take part in
 * another.
 */
static _Atomic pid_t left_out_helper;

typedef struct {
	uid_t real, effective, saved;
} user_ids;

/*
 * Whether the helper may stay as it is while the caller changes its effective user or its groups.
 */
static bool is_reversible(uid_t effective_user, bool keeps_saved_user)
{
	user_ids ids = { 1, 1, 1 };
	SYSTEM_CALL(SYS_getresuid, &ids.real, &ids.effective, &ids.saved);
	return !ids.real || (keeps_saved_user && (!ids.saved || effective_user == ids.effective));
}

static bool has_same_capabilities(pid_t tid)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct ours[_LINUX_CAPABILITY_U32S_3] = { 0 },
				      theirs[COUNT_OF(ours)] = { 0 };
	SYSTEM_CALL(SYS_capget, &header, ours);
	header.pid = tid;
	return SYSTEM_CALL(SYS_capget, &header, theirs) == 0 &&
	       memcmp(ours, theirs, sizeof(ours)) == 0;
}

typedef enum {
	CHANGE_WITHOUT_HELPER, /* The helper ends, and starts again afterwards. */
	CHANGE_ALL_THREADS,    /* glibc changes every thread's ids, the helper's too. */
	/* The caller is the program's only thread, and makes the system call. */
	CHANGE_CALLER_ONLY,
} change_method;

static change_method choose_method(const void *real_function)
{
	pid_t helper = requests_server_tid();
	/* Another library, such as fakeroot's, may want to see the call. */
	if (!helper || !range_holds(code_ranges.libc, (uintptr_t)real_function) ||
	    !process_is_ours())
		return CHANGE_WITHOUT_HELPER;
	/*
	 * A detach removes these hooks while the helper still lives, so there it must keep in step.
	 */
	if (!process.is_injected && helper_has_one_companion()) {
		left_out_helper = helper;
		return CHANGE_CALLER_ONLY;
	}
	return helper != left_out_helper && has_same_capabilities(helper) ? CHANGE_ALL_THREADS
									  : CHANGE_WITHOUT_HELPER;
}

/*
 * Returns the user that the process will be for good once it has these ids, or UNCHANGED if it can
 * still be root or is not. An id that is UNCHANGED stays as it is.
 */
static uid_t lasting_user(uid_t real, uid_t effective, uid_t saved)
{
	user_ids ids = { 1, 1, 1 };
	SYSTEM_CALL(SYS_getresuid, &ids.real, &ids.effective, &ids.saved);
	if (ids.real && ids.effective && ids.saved)
		return UNCHANGED;
	ids = (user_ids){ real == UNCHANGED ? ids.real : real,
			  effective == UNCHANGED ? ids.effective : effective,
			  saved == UNCHANGED ? ids.saved : saved };
	return ids.real && ids.effective && ids.saved ? ids.effective : UNCHANGED;
}

/* Returns whether the helper was suspended. */
static bool begin_change(uid_t new_user, bool changes_root)
{
	return !lock_holder_is_interrupted() && confinement_before_change(new_user, changes_root);
}

/*
 * is_light says whether the call only changes what the caller can change back, and new_user is as
 * from lasting_user(). The rest is the system call that has the same effect on one thread.
 */
#define DEFINE_ID_HOOK(name, parameters, arguments, is_light, new_user, ...)                       \
	REAL_DECLARE(name);                                                                        \
	EXPORTED int name parameters                                                               \
	{                                                                                          \
		change_method method =                                                             \
			(is_light) ? choose_method(REAL(name)) : CHANGE_WITHOUT_HELPER;            \
		if (method == CHANGE_CALLER_ONLY)                                                  \
			return (int)result_as_libc(SYSTEM_CALL(__VA_ARGS__));                      \
		bool was_suspended =                                                               \
			method == CHANGE_WITHOUT_HELPER && begin_change(new_user, false);          \
		int result = REAL(name) arguments; /* NOLINT(bugprone-macro-parentheses) */        \
		if (was_suspended)                                                                 \
			helper_resume();                                                           \
		return result;                                                                     \
	}

#define DEFINE_HOOK(name, parameters, arguments)                                                   \
	DEFINE_ID_HOOK(name, parameters, arguments, false, UNCHANGED, -1)

DEFINE_HOOK(unshare, (int flags), (flags))
DEFINE_HOOK(setns, (int fd, int type), (fd, type))
DEFINE_HOOK(capset, (void *header, const void *capabilities), (header, capabilities))
DEFINE_ID_HOOK(setuid, (uid_t user), (user), false, lasting_user(user, user, user), -1)
DEFINE_HOOK(setgid, (gid_t group), (group))
DEFINE_HOOK(initgroups, (const char *user, gid_t group), (user, group))

DEFINE_ID_HOOK(seteuid, (uid_t user), (user), user != UNCHANGED && is_reversible(user, true),
	       lasting_user(UNCHANGED, user, UNCHANGED), SYS_setresuid, UNCHANGED, user, UNCHANGED)
DEFINE_ID_HOOK(setreuid, (uid_t real, uid_t effective), (real, effective),
	       real == UNCHANGED && is_reversible(effective, false),
	       lasting_user(real, effective, effective), SYS_setreuid, real, effective)
DEFINE_ID_HOOK(setresuid, (uid_t real, uid_t effective, uid_t saved), (real, effective, saved),
	       real == UNCHANGED && saved == UNCHANGED && is_reversible(effective, true),
	       lasting_user(real, effective, saved), SYS_setresuid, real, effective, saved)

DEFINE_ID_HOOK(setegid, (gid_t group), (group),
	       group != UNCHANGED && is_reversible(UNCHANGED, true), UNCHANGED, SYS_setresgid,
	       UNCHANGED, group, UNCHANGED)
DEFINE_ID_HOOK(setregid, (gid_t real, gid_t effective), (real, effective),
	       real == UNCHANGED && is_reversible(UNCHANGED, true), UNCHANGED, SYS_setregid, real,
	       effective)
DEFINE_ID_HOOK(setresgid, (gid_t real, gid_t effective, gid_t saved), (real, effective, saved),
	       real == UNCHANGED && saved == UNCHANGED && is_reversible(UNCHANGED, true), UNCHANGED,
	       SYS_setresgid, real, effective, saved)
DEFINE_ID_HOOK(setgroups, (size_t count, const gid_t *groups), (count, groups),
	       is_reversible(UNCHANGED, true), UNCHANGED, SYS_setgroups, count, groups)

REAL_DECLARE(chroot);

EXPORTED int chroot(const char *path)
{
	bool was_suspended = begin_change(UNCHANGED, true);
	int result = REAL(chroot)(path);
	if (was_suspended)
		helper_resume();
	return result;
}

/* A raw call changes one thread's ids, which only a lone thread means for the whole process. */
long hooked_identity_call(long number, long first, long second, long third)
{
	uid_t a = (uid_t)first, b = (uid_t)second, c = (uid_t)third;
	bool sets_user = number == SYS_setuid || number == SYS_setreuid || number == SYS_setresuid;
	uid_t new_user = !sets_user               ? UNCHANGED
			 : number == SYS_setuid   ? lasting_user(a, a, a)
			 : number == SYS_setreuid ? lasting_user(a, b, b)
						  : lasting_user(a, b, c);
	bool is_for_process = !sets_user && number != SYS_capset;
	if (new_user != UNCHANGED || number == SYS_capset)
		is_for_process = process_thread_count() <= 1U + requests_have_server();
	bool was_suspended =
		is_for_process &&
		begin_change(new_user, number == SYS_chroot || number == SYS_pivot_root);
	long result = system_call6(number, first, second, third, 0, 0, 0);
	if (was_suspended)
		helper_resume();
	return result_as_libc(result);
}
