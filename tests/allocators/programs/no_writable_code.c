/*
 * Runs a command under a filter that lets no memory become executable. usage: kill|fail COMMAND...
 */
#include <errno.h>
#include <seccomp.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int main(int count, char **arguments)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	if (count < 3 ||
	    seccomp_rule_add(
		    filter,
		    strcmp(arguments[1], "kill") ? SCMP_ACT_ERRNO(EPERM) : SCMP_ACT_KILL_PROCESS,
		    SCMP_SYS(mprotect), 1, SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, PROT_EXEC)) ||
	    seccomp_load(filter))
		return 1;
	return execvp(arguments[2], arguments + 2);
}
