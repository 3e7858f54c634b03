#include "runtime/track/peak_wait.h"

#include "runtime/core/lock.h"
#include "runtime/core/process.h"
#include "runtime/core/requests.h"
#include "runtime/core/this_thread.h"
#include "runtime/track/recorder.h"
#include "runtime/track/sampler.h"

#include <time.h>

enum {
	SAMPLED_LIMIT = 6 * MILLISECOND,
	EXACT_LIMIT = 170 * MILLISECOND,
	/* Each thread has a stack and a name to be read, which take the kernel long. */
	EXACT_LIMIT_PER_THREAD = MILLISECOND,
	/*
	 * A helper that is starved, or stuck on a disk, gets this many times the limit by the
	 * clock.
	 */
	CLOCK_PER_LIMIT = 30,
};

static struct {
	struct {
		_Atomic uint32_t releases, waiters;
		/*
		 * 1 more than the releases when a wait last ran out. Nobody waits until the next.
		 */
		_Atomic uint32_t given_up;
	} per_process;
} waits;

uint64_t peak_wait_limit(void)
{
	/* Only a user who asked for sampling has put short waits before the peak. */
	return LOAD(recorder.mode) == RECORDING_EXACT || sampler.is_thinned ? EXACT_LIMIT
									    : SAMPLED_LIMIT;
}

/* The clock's number is the one that pthread_getcpuclockid() gives. False if the helper is gone. */
static bool read_helper_time(uint64_t *nanoseconds)
{
	pid_t tid = requests_server_tid();
	struct timespec used = { 0 };
	if (!tid ||
	    SYSTEM_CALL(SYS_clock_gettime, (clockid_t)(~(uint32_t)tid << 3 | 6), &used) != 0)
		return false;
	*nanoseconds = used.tv_sec * (uint64_t)SECOND + used.tv_nsec;
	return true;
}

bool peak_wait_begin(peak_wait *wait)
{
	wait->age = process_age();
	wait->limit = peak_wait_limit();
	if (wait->limit == EXACT_LIMIT)
		wait->limit += (uint64_t)process_thread_count() * EXACT_LIMIT_PER_THREAD;
	return requests_have_server() && !this_thread.is_helper && lock_may_take(LOCK_REQUESTS) &&
	       process_is_ours() && read_helper_time(&wait->helper_time);
}

uint32_t peak_wait_releases(void)
{
	return waits.per_process.releases;
}

void peak_wait_for_release(const peak_wait *wait, uint32_t seen)
{
	uint64_t limit = wait->limit, now;
	waits.per_process.waiters++;
	while (waits.per_process.releases == seen && waits.per_process.given_up != seen + 1 &&
	       requests_have_server() && read_helper_time(&now)) {
		uint64_t used = now - wait->helper_time;
		if (used >= limit || process_age() - wait->age >= limit * CLOCK_PER_LIMIT) {
			waits.per_process.given_up = seen + 1;
			futex_wake_all(&waits.per_process.releases);
			break;
		}
		futex_wait_for(&waits.per_process.releases, seen, limit - used);
	}
	waits.per_process.waiters--;
}

bool peak_wait_release(void)
{
	uint32_t releases = ++waits.per_process.releases;
	if (peak_wait_has_waiters())
		futex_wake_all(&waits.per_process.releases);
	return waits.per_process.given_up == releases;
}

bool peak_wait_has_waiters(void)
{
	return waits.per_process.waiters;
}

void peak_wait_after_fork(void)
{
	RESET(waits.per_process);
}
