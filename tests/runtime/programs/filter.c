/*
 * Runs a command under a seccomp filter, as a service manager or a container runtime would.
 *
 * usage: filter allow FILE COMMAND...   any call that FILE does not name kills the process
 *        filter refuse CALL COMMAND...  that call fails with EPERM
 */
#include "cases.h"

#include <seccomp.h>

int main(int count, char **arguments)
{
	REQUIRE(count > 3);
	int allows = strcmp(arguments[1], "allow") == 0;
	scmp_filter_ctx filter = seccomp_init(allows ? SCMP_ACT_KILL_PROCESS : SCMP_ACT_ALLOW);
	FILE *names = allows ? fopen(arguments[2], "re") : NULL;
	/* Some of the names are of other architectures. */
	for (char name[64]; names && fscanf(names, "%63s", name) == 1;)
		if (seccomp_syscall_resolve_name(name) >= 0)
			seccomp_rule_add(filter, SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(name),
					 0);
	REQUIRE(names || seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM),
					  seccomp_syscall_resolve_name(arguments[2]), 0) == 0);
	REQUIRE(seccomp_load(filter) == 0);
	execvp(arguments[3], arguments + 3);
	return 127;
}
