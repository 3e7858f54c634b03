/* The calls of dmprof.h that switch recording, dump, purge and count. */
#include "runtime/api.h"
#include "runtime/descriptors.h"
#include "runtime/helper.h"
#include "runtime/next.h"
#include "runtime/peak.h"
#include "runtime/recorder.h"

#include <string.h>

/* Without a state, the call came from a signal handler that interrupted us, or there is no memory.
 */
#define NOT_ENTERED EAGAIN

int dmprof_start(size_t sample_bytes)
{
	API_ENTERED(state);
	int error = state ? recorder_start(sample_bytes) : NOT_ENTERED;
	if (!error) {
		process_watch();
		helper_wake();
		/* The gap that this thread was in is of the old rate. Other threads finish theirs.
		 */
		this_thread.until_sample = this_thread.rate = 0;
	}
	return api_result(error);
}

int dmprof_stop(void)
{
	API_ENTERED(state);
	if (!state)
		return api_result(NOT_ENTERED);
	peak_catch();
	recorder_stop();
	return 0;
}

int dmprof_dump(const char *reason)
{
	API_ENTERED(state);
	request asked = { REQUEST_DUMP, reason && *reason ? reason : "request" };
	return api_result(state ? helper_request(&asked) : NOT_ENTERED);
}

int dmprof_purge(void)
{
	API_ENTERED(state);
	if (!state)
		return api_result(NOT_ENTERED);
	peak_catch();
	return api_result(allocator_purge());
}

int dmprof_counters_get(struct dmprof_counters *counters, size_t counters_size)
{
	API_ENTERED(state);
	if (!counters || !state)
		return api_result(counters ? NOT_ENTERED : EINVAL);
	heap_counts heap = balance_counts();
	struct dmprof_counters known = {
		heap.live_bytes,  heap.live_blocks,  heap.peak_bytes,      heap.peak_blocks,
		heap.total_bytes, heap.total_blocks, resident_bytes_now(),
	};
	/* The caller may have been built against an older or a newer header. */
	memset(counters, 0, counters_size);
	memcpy(counters, &known, smaller(counters_size, sizeof(known)));
	return 0;
}
