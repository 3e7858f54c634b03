/* The calls that install a seccomp filter; see runtime/lifecycle/confinement.h. */
#include "runtime/core/real_functions.h"
#include "runtime/core/settings.h"
#include "runtime/hooks/hooks.h"
#include "runtime/lifecycle/confinement.h"
#include "runtime/unwind/rules.h"

#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdarg.h>
#include <sys/prctl.h>

#ifndef PR_SET_VMA
#define PR_SET_VMA 0x53564d41
#define PR_SET_VMA_ANON_NAME 0
#endif

REAL_DECLARE(prctl);

static bool may_install_filters(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3] = { 0 };
	return SYSTEM_CALL(SYS_prctl, PR_GET_NO_NEW_PRIVS) != 0 ||
	       SYSTEM_CALL(SYS_capget, &header, held) != 0 ||
	       held[0].effective & CAP_TO_MASK(CAP_SYS_ADMIN);
}

/*
 * Programs make calls that must fail, to learn whether the kernel has filters. Those get no
 * message.
 */
static bool is_sure_to_fail(unsigned long mode, const struct sock_fprog *program)
{
	if (mode != SECCOMP_MODE_FILTER)
		return mode != SECCOMP_MODE_STRICT;
	if (!program || !system_can_read(program) || !system_can_read(&program->filter) ||
	    !program->filter || !program->len || program->len > BPF_MAXINSNS)
		return true;
	const struct sock_filter *last = &program->filter[program->len - 1];
	return !system_can_read(last) || BPF_CLASS(last->code) != BPF_RET || !may_install_filters();
}

static filter_effect before_filter(unsigned long mode, const struct sock_fprog *program)
{
	if (is_sure_to_fail(mode, program) || !runtime_prepare())
		return FILTER_IGNORED;
	return confinement_before_filter(mode == SECCOMP_MODE_FILTER ? program : NULL);
}

long hooked_seccomp(unsigned operation, unsigned flags, void *program)
{
	unsigned long mode = operation == SECCOMP_SET_MODE_FILTER ? SECCOMP_MODE_FILTER
			     : operation == SECCOMP_SET_MODE_STRICT && !flags && !program
				     ? SECCOMP_MODE_STRICT
				     : SECCOMP_MODE_DISABLED;
	filter_effect effect = before_filter(mode, program);
	long result = system_call6(SYS_seccomp, operation, flags, (long)program, 0, 0, 0);
	/* A positive result is a listener, or else the thread that could not take the filter. */
	confinement_after_filter(
		effect, result == 0 || (result > 0 && flags & SECCOMP_FILTER_FLAG_NEW_LISTENER));
	return result_as_libc(result);
}

EXPORTED int prctl(int option, ...)
{
	unsigned long arguments[4];
	va_list rest;
	va_start(rest, option);
	for (size_t i = 0; i < COUNT_OF(arguments); i++)
		arguments[i] = va_arg(rest, unsigned long);
	va_end(rest);

	filter_effect effect = option == PR_SET_SECCOMP
				       ? before_filter(arguments[0], (void *)arguments[1])
				       : FILTER_IGNORED;
	if (option == PR_SET_TSC)
		process.lacks_cycle_counter = true;
	int result = REAL(prctl)(option, arguments[0], arguments[1], arguments[2], arguments[3]);
	confinement_after_filter(effect, result == 0);
	if (option == PR_SET_VMA && arguments[0] == PR_SET_VMA_ANON_NAME &&
	    (result == 0 || errno == EINVAL))
		mmap_hooks_notice_name(arguments[1], arguments[2], (const char *)arguments[3]);
	/* The thread's name is the outermost frame of its stacks. */
	if (option == PR_SET_NAME && settings.thread_names)
		unwind_forget_stacks();
	return result;
}

extern __typeof__(prctl) hooked_prctl __THROW __attribute__((alias("prctl")));
