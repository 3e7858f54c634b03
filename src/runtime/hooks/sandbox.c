/*
 * A seccomp filter may kill a program for any system call that the program itself never makes. So
 * before one is installed, the runtime takes a last dump and makes no system call again.
 */
#include "runtime/core/real_functions.h"
#include "runtime/hooks/hooks.h"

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
	if (runtime_prepare())
		lifecycle_before_sandbox();
	return real(filter);
}
