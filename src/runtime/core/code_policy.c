#include "runtime/core/code_policy.h"

#include "runtime/core/child.h"
#include "runtime/core/signals.h"

#include <linux/seccomp.h>
#include <sys/mman.h>

/* A process cannot read the filter that it inherited, so a child tries the calls first. */
bool code_policy_allows_trying(void)
{
	if (SYSTEM_CALL(SYS_prctl, PR_GET_SECCOMP) != SECCOMP_MODE_FILTER)
		return true;
	SIGNALS_BLOCKED();
	pid_t child = child_fork(0);
	if (child != 0)
		return child > 0 && child_await(child);
	child_forbid_core();
	long page = SYSTEM_CALL(SYS_mmap, NULL, page_size(), PROT_READ | PROT_WRITE,
				MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	SYSTEM_CALL(SYS_mprotect, page, page_size(), PROT_READ | PROT_EXEC);
	SYSTEM_CALL(SYS_mprotect, page, page_size(), PROT_READ | PROT_WRITE | PROT_EXEC);
	child_exit(0);
}
