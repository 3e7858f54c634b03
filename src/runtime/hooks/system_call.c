/*
 * syscall(), through which programs make the calls that glibc has no function for, and others too.
 */
#include "runtime/core/real_functions.h"
#include "runtime/hooks/hooks.h"
#include "runtime/lifecycle/ending.h"

REAL_DECLARE(syscall);

/* Every caller passes at least what the call needs, and the rest is not looked at. */
EXPORTED long any_system_call(long number, long a, long b, long c, long d, long e,
			      long f) __asm__("syscall");

static NEVER_INLINE long hooked_call(long number, long a, long b, long c, long d, long e)
{
	if (number == SYS_seccomp)
		return hooked_seccomp((unsigned)a, (unsigned)b, (void *)c);
	if (number == SYS_prctl)
		return hooked_prctl((int)a, b, c, d, e);
	if (number == SYS_execve || number == SYS_execveat)
		return hooked_exec_call(number, a, b, c, d, e);
	if (number != SYS_exit_group)
		return hooked_identity_call(number, a, b, c);
	ending_exit_at_once();
	return system_call6(number, a, 0, 0, 0, 0, 0);
}

/* Looking the real function up could reenter an allocator that is starting. */
static long before_start(long number, long a, long b, long c, long d, long e, long f)
{
	return result_as_libc(system_call6(number, a, b, c, d, e, f));
}

long any_system_call(long number, long a, long b, long c, long d, long e, long f)
{
	switch (number) {
	case SYS_capset:
	case SYS_chroot:
	case SYS_execve:
	case SYS_execveat:
	case SYS_exit_group:
	case SYS_pivot_root:
	case SYS_prctl:
	case SYS_seccomp:
	case SYS_setns:
	case SYS_setresuid:
	case SYS_setreuid:
	case SYS_setuid:
	case SYS_unshare:
		return hooked_call(number, a, b, c, d, e);
	default:
		/*
		 * A tail call, so that a call which returns on another stack finds no frame of
		 * ours.
		 */
		return ((__typeof__(&before_start))LOAD(real_syscall.address)
				?: before_start)(number, a, b, c, d, e, f);
	}
}
