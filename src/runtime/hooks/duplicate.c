/*
 * dup2 and dup3 take a number without asking whether it is free. A file that the runtime opens on a
 * thread of the program's has the lowest number for a time, so they wait until that is over.
 */
#include "runtime/core/lock.h"
#include "runtime/core/process.h"
#include "runtime/core/real_functions.h"
#include "runtime/core/requests.h"
#include "runtime/hooks/interrupted.h"

#include <fcntl.h>
#include <unistd.h>

REAL_DECLARE(dup2);
REAL_DECLARE(dup3);

/* flags is NULL for dup2. */
static int duplicate(int fd, int number, const int *flags)
{
	return flags ? REAL(dup3)(fd, number, *flags) : REAL(dup2)(fd, number);
}

/* The search for a deadlock needs more stack than a signal handler may have, so it comes last. */
static bool take_unless_deadlocked(lock_name name, held_lock *held)
{
	if (lock_take_soon(name, held))
		return true;
	if (lock_holder_is_interrupted())
		return false;
	*held = lock_take(name);
	return true;
}

static int duplicate_in_turn(int fd, int number, const int *flags)
{
	if (!process_writes_dumps() || !lock_may_take(LOCK_REQUESTS) || !process_is_ours())
		return duplicate(fd, number, flags);
	held_lock requests, descriptors;
	/* With no helper, a thread of the program's takes each dump under the first lock. */
	bool has_requests =
		!requests_have_server() && take_unless_deadlocked(LOCK_REQUESTS, &requests);
	bool has_descriptors = take_unless_deadlocked(LOCK_DESCRIPTORS, &descriptors);
	/* A number that is open now is the program's. Closing it may block, so no lock is kept. */
	bool is_free = SYSTEM_CALL(SYS_fcntl, number, F_GETFD) < 0;
	int result = is_free ? duplicate(fd, number, flags) : 0;
	if (has_descriptors)
		lock_release(&descriptors);
	if (has_requests)
		lock_release(&requests);
	return is_free ? result : duplicate(fd, number, flags);
}

EXPORTED int dup2(int fd, int number)
{
	return duplicate_in_turn(fd, number, NULL);
}

EXPORTED int dup3(int fd, int number, int flags)
{
	return duplicate_in_turn(fd, number, &flags);
}
