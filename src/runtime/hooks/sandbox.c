/*
 * A seccomp filter may kill a program for any system call that the program itself never makes. So
 * before one is installed, the runtime takes a last dump and makes no system call again.
 */
#include "runtime/core/real_functions.h"
#include "runtime/core/settings.h"
#include "runtime/hooks/hooks.h"
#include "runtime/unwind/rules.h"

#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdarg.h>
#include <sys/prctl.h>

REAL_DECLARE(prctl);

EXPORTED int seccomp_load(void *filter);

/* libseccomp installs its filter by a raw system call. */
int seccomp_load(void *filter)
{
	__typeof__(seccomp_load) *real =
		(__typeof__(real))(real_function_find("seccomp_load")
					   ?: real_function_find_in("libseccomp.so.2",
								    "seccomp_load"));
	if (!real)
		return -ENOSYS;
	bool has_stopped = filter && runtime_prepare() && lifecycle_before_sandbox();
	int result = real(filter);
	if (has_stopped)
		lifecycle_after_sandbox(result >= 0);
	return result;
}

static bool may_install_filters(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3] = { 0 };
	return SYSTEM_CALL(SYS_prctl, PR_GET_NO_NEW_PRIVS) != 0 ||
	       SYSTEM_CALL(SYS_capget, &header, held) != 0 ||
	       held[0].effective & CAP_TO_MASK(CAP_SYS_ADMIN);
}

/* Programs make calls that must fail, to learn whether the kernel has filters. Those get no
 * message. */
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

EXPORTED int prctl(int option, ...)
{
	unsigned long arguments[4];
	va_list rest;
	va_start(rest, option);
	for (size_t i = 0; i < COUNT_OF(arguments); i++)
		arguments[i] = va_arg(rest, unsigned long);
	va_end(rest);

	bool has_stopped = option == PR_SET_SECCOMP &&
			   !is_sure_to_fail(arguments[0], (void *)arguments[1]) &&
			   runtime_prepare() && lifecycle_before_sandbox();
	int result = REAL(prctl)(option, arguments[0], arguments[1], arguments[2], arguments[3]);
	if (has_stopped)
		lifecycle_after_sandbox(result == 0);
	/* The thread's name is the outermost frame of its stacks. */
	if (option == PR_SET_NAME && settings.thread_names)
		unwind_forget_stacks();
	return result;
}
