#include "runtime/dump/pacing.h"

#include "runtime/core/errands.h"
#include "runtime/core/process.h"
#include "runtime/core/requests.h"
#include "runtime/track/peak_wait.h"

enum {
	WORK_NANOSECONDS = 150 * 1000,
	REST_NANOSECONDS = 300 * 1000,
	/* The program changes meanwhile, and the helper does not watch it grow. */
	LONGEST_PACING = 40 * MILLISECOND,
};

/* Both are ages of the process. */
static struct {
	uint64_t next_rest, end;
} pacing;

void pacing_begin(void)
{
	uint64_t now = process_age();
	pacing.next_rest = now + WORK_NANOSECONDS;
	pacing.end = now + LONGEST_PACING;
}

void pacing_end(void)
{
	pacing.end = 0;
}

void pacing_step(void)
{
	errands_serve();
	if (pacing.next_rest >= pacing.end || process_age() < pacing.next_rest ||
	    requests_are_queued() || peak_wait_has_waiters())
		return;
	system_sleep(REST_NANOSECONDS);
	pacing.next_rest = process_age() + WORK_NANOSECONDS;
}
