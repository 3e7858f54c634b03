/* The calls of dmprof.h that switch recording, dump, purge and count. */
#include "runtime/api/api.h"
#include "runtime/core/footprint.h"
#include "runtime/core/requests.h"
#include "runtime/lifecycle/actions.h"

#include <string.h>

/*
 * Without a state, the call came from a signal handler that interrupted us, or there is no memory.
 */
#define NOT_ENTERED EAGAIN

int dmprof_start(size_t sample_bytes)
{
	API_ENTERED(state);
	return api_result(state ? action_start(sample_bytes) : NOT_ENTERED);
}

int dmprof_stop(void)
{
	API_ENTERED(state);
	return api_result(state ? action_stop() : NOT_ENTERED);
}

int dmprof_dump(const char *reason)
{
	API_ENTERED(state);
	request asked = { REQUEST_DUMP, .reason = reason && *reason ? reason : "request" };
	return api_result(state ? request_send(&asked) : NOT_ENTERED);
}

int dmprof_purge(void)
{
	API_ENTERED(state);
	return api_result(state ? action_purge() : NOT_ENTERED);
}

int dmprof_counters_get(struct dmprof_counters *counters, size_t counters_size)
{
	API_ENTERED(state);
	if (!counters || !state)
		return api_result(counters ? NOT_ENTERED : EINVAL);
	heap_counts heap = heap_counters_sum();
	struct dmprof_counters known = {
		heap.live_bytes,  heap.live_blocks,  heap.peak_bytes,      heap.peak_blocks,
		heap.total_bytes, heap.total_blocks, resident_bytes_now(),
	};
	/* The caller may have been built against an older or a newer header. */
	memset(counters, 0, counters_size);
	memcpy(counters, &known, smaller(counters_size, sizeof(known)));
	return 0;
}
