#include "runtime/lifecycle/actions.h"

#include "runtime/core/allocator.h"
#include "runtime/core/process.h"
#include "runtime/core/requests.h"
#include "runtime/core/this_thread.h"
#include "runtime/track/peak.h"
#include "runtime/track/recorder.h"

int action_start(uint64_t sample_bytes)
{
	int error = recorder_start(sample_bytes);
	if (error)
		return error;
	process_move(PHASE_IDLE, PHASE_TRACKING);
	requests_wake();
	/* This thread drops the gap that it drew at the old rate. Other threads finish theirs. */
	this_thread.until_sample = this_thread.rate = 0;
	return 0;
}

int action_stop(void)
{
	peak_catch();
	recorder_stop();
	return 0;
}

int action_purge(void)
{
	peak_catch();
	return allocator_purge();
}
