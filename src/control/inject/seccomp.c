#include "control/inject/seccomp.h"

#include "capture/sys/filter_check.h"

#include <errno.h>
#include <glib.h>
#include <sys/ptrace.h>

char *seccomp_find_obstacle(pid_t tid)
{
	g_autofree struct sock_filter *code = g_new(struct sock_filter, BPF_MAXINSNS);
	for (long index = 0;; index++) {
		long length = ptrace(PTRACE_SECCOMP_GET_FILTER, tid, index, code);
		if (length < 0)
			return index && errno == ENOENT
				       ? NULL
				       : g_strdup(errno == EACCES ? "only root on the host may read"
								  : "cannot be read");
		filter_obstacle found = filter_find_obstacle(code, length, true);
		if (found.call)
			return g_strdup_printf(found.may_kill ? "may kill it for the call %s"
							      : "forbids the call %s",
					       found.call);
	}
}
