#include "runtime/dump/free_accounting.h"

#include "runtime/core/allocator.h"
#include "runtime/core/requests.h"
#include "runtime/core/this_thread.h"
#include "runtime/dump/pacing.h"
#include "runtime/track/peak_wait.h"
#include "runtime/track/recorder.h"

#include <string.h>

/* A read takes a microsecond or two. */
enum {
	HOLDING_READS = 1 << 11, /* While a thread waits that did not ask for the dump. */
	USUAL_READS = 1 << 15,
	PATIENT_READS = 1 << 20 /* For `dmprof ctl` and `attach`, where only its user waits. */
};

static uint64_t read_limit;

static bool may_read(uint64_t reads_so_far)
{
	pacing_step();
	return reads_so_far <
	       (requests_are_queued() || peak_wait_has_waiters() ? HOLDING_READS : read_limit);
}

void account_for_free_memory(address_space *space, free_memory_scratch *scratch, const char *reason)
{
	if (!allocator_is_glibc())
		return;
	bool holds_thread = strcmp(reason, "peak") == 0 ||
			    (strcmp(reason, "growth") == 0 && !this_thread.is_helper);
	bool is_patient = strcmp(reason, "ctl") == 0 || strcmp(reason, "attach") == 0 ||
			  strcmp(reason, "detach") == 0;
	read_limit = holds_thread ? HOLDING_READS : is_patient ? PATIENT_READS : USUAL_READS;
	/* Where every block is known, so are the free pages, but not why glibc keeps them. */
	(recorder_is_exact() ? free_memory_find_tops : free_memory_find)(
		space, scratch, (free_memory_budget){ may_read, .hole_reads = 0 });
}
