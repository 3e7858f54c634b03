/*
 * dup2 and dup3 take a number without asking whether it is free. A file that the runtime opens on a
 * thread of the program's has the lowest number for a time, so they wait until that is over.
 */
#include "runtime/core/lock.h"
#include "runtime/core/process.h"
#include "runtime/core/real_functions.h"
#include "runtime/core/requests.h"
#include "runtime/hooks/interrupted.h"

#include <unistd.h>

REAL_DECLARE(dup2);
REAL_DECLARE(dup3);

/* flags is NULL for dup2. */
static int duplicate(int fd, int number, const int *flags)
{
	return flags ? REAL(dup3)(fd, number, *flags) : REAL(dup2)(fd, number);
}

static int duplicate_between_opens(int fd, int number, const int *flags)
{
	LOCKED(LOCK_DESCRIPTORS);
	return duplicate(fd, number, flags);
}

static int duplicate_in_turn(int fd, int number, const int *flags)
{
	if (!process_writes_dumps() || !lock_may_take(LOCK_REQUESTS) || !process_is_ours() ||
	    lock_holder_is_interrupted())
		return duplicate(fd, number, flags);
	if (requests_have_server())
		return duplicate_between_opens(fd, number, flags);
	/* With no helper, a thread of the program's takes each dump under this lock. */
	LOCKED(LOCK_REQUESTS);
	return duplicate_between_opens(fd, number, flags);
}

EXPORTED int dup2(int fd, int number)
{
	return duplicate_in_turn(fd, number, NULL);
}

EXPORTED int dup3(int fd, int number, int flags)
{
	return duplicate_in_turn(fd, number, &flags);
}
