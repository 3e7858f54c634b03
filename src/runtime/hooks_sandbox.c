/*
 * A seccomp filter may kill a program for any system call that the program itself never makes. So
 * before one is installed, the runtime takes a last dump and makes no system call again.
 */
#include "runtime/hooks.h"
#include "runtime/next.h"
#include "runtime/process.h"

EXPORTED int seccomp_load(void *filter);

/* libseccomp installs its filter by a raw system call. */
int seccomp_load(void *filter)
{
	__typeof__(seccomp_load) *real =
		(__typeof__(real))(next_find("seccomp_load")
					   ?: next_find_in("libseccomp.so.2", "seccomp_load"));
	if (!real)
		return -ENOSYS;
	process_enters_sandbox();
	return real(filter);
}
