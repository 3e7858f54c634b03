/* The calls that wait for a child, which tell how it ended. See runtime/dump/reaped.h. */
#include "runtime/core/process.h"
#include "runtime/core/real_functions.h"
#include "runtime/dump/reaped.h"

#include <sys/resource.h>
#include <sys/wait.h>

REAL_DECLARE(wait);
REAL_DECLARE(wait3);
REAL_DECLARE(wait4);
REAL_DECLARE(waitid);
REAL_DECLARE(waitpid);

/* Returns child, which is the result of the real call. */
static pid_t note(pid_t child, const int *status)
{
	if (child > 0 && (WIFEXITED(*status) || WIFSIGNALED(*status)) && process_writes_dumps() &&
	    process_is_ours())
		reaped_note(child, *status);
	return child;
}

EXPORTED pid_t wait(int *status)
{
	int own = 0;
	return note(REAL(wait)(status ?: &own), status ?: &own);
}

EXPORTED pid_t waitpid(pid_t wanted, int *status, int options)
{
	int own = 0;
	return note(REAL(waitpid)(wanted, status ?: &own, options), status ?: &own);
}

EXPORTED pid_t wait3(int *status, int options, struct rusage *usage)
{
	int own = 0;
	return note(REAL(wait3)(status ?: &own, options, usage), status ?: &own);
}

EXPORTED pid_t wait4(pid_t wanted, int *status, int options, struct rusage *usage)
{
	int own = 0;
	return note(REAL(wait4)(wanted, status ?: &own, options, usage), status ?: &own);
}

EXPORTED int waitid(idtype_t type, id_t wanted, siginfo_t *found, int options)
{
	siginfo_t own = { 0 };
	found = found ?: &own;
	int result = REAL(waitid)(type, wanted, found, options);
	if (result == 0 && found->si_code == CLD_EXITED)
		note(found->si_pid, &(int){ W_EXITCODE(found->si_status, 0) });
	else if (result == 0 && (found->si_code == CLD_KILLED || found->si_code == CLD_DUMPED))
		note(found->si_pid, &(int){ W_EXITCODE(0, found->si_status) });
	return result;
}
