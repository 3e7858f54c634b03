#include "runtime/track/recorder.h"

#include "capture/sys/arena.h"
#include "runtime/core/diagnostics.h"
#include "runtime/core/lock.h"
#include "runtime/core/process.h"
#include "runtime/track/sampler.h"

/* Below this gap, samples share pages of the shadow and the filter would stop at most blocks. */
enum {
	SPARSE_GAP_BYTES = 16 * 1024
};

recorder_state recorder;

void recorder_prepare(void (*select_hooks)(recording_mode mode))
{
	recorder.select_hooks = select_hooks;
}

bool recorder_is_paused(void)
{
	return recorder.mode == RECORDING_OFF && !recorder.is_disabled;
}

static int start(uint64_t sample_bytes)
{
	if (recorder.is_disabled)
		return arena_ran_out() ? ENOMEM : ENOTSUP;
	bool samples = sample_bytes > 1;
	if (samples) {
		uint8_t rate = sampler_rate_number(sample_bytes);
		if (!rate)
			return ENOSPC;
		recorder.has_sampled = recorder.has_samples_or_pools = true;
		recorder.rate = rate;
	}
	recorder.sample_bytes = samples ? sample_bytes : 0;
	/* An attached run's time begins here, and the runtime's own start is no pause. */
	if (recorder.has_started || (recorder.has_missed && !process.is_attached))
		recorder.per_process.off_nanoseconds = recorder_time_off();
	recorder.has_started = true;
	if (sample_bytes < SPARSE_GAP_BYTES)
		sampler_make_dense(false);
	/* Frees must be watched before any block is recorded. */
	recorder.select_hooks(RECORDING_OFF);
	recorder.mode = samples ? RECORDING_SAMPLED : RECORDING_EXACT;
	recorder.select_hooks(recorder.mode);
	return 0;
}

int recorder_start(uint64_t sample_bytes)
{
	LOCKED(LOCK_RECORDER);
	return start(sample_bytes);
}

bool recorder_sample_instead(uint64_t sample_bytes)
{
	LOCKED(LOCK_RECORDER);
	if (recorder.mode == RECORDING_OFF || recorder.sample_bytes >= SPARSE_GAP_BYTES ||
	    start(sample_bytes) != 0)
		return false;
	sampler_make_dense(true);
	return true;
}

static void switch_off(void)
{
	recorder.has_missed = true;
	if (recorder.mode != RECORDING_OFF)
		recorder.per_process.off_since = process_age();
	recorder.mode = RECORDING_OFF;
	recorder.select_hooks(RECORDING_OFF);
}

void recorder_stop(void)
{
	LOCKED(LOCK_RECORDER);
	switch_off();
}

void recorder_disable(void)
{
	recorder.is_disabled = true;
	switch_off();
}

void recorder_out_of_memory(void)
{
	recorder_disable();
	diagnostics_warn("no memory for the profiler, so new blocks are not recorded", NULL, 0);
}

void recorder_give_up(void)
{
	process_stop_watching(PHASE_IDLE);
	recorder_disable();
}

void recorder_watch_pools(void)
{
	LOCKED(LOCK_RECORDER);
	recorder.has_pools = recorder.has_samples_or_pools = true;
	recorder.select_hooks(recorder.mode);
}

static void set_for_hooks(atomic_bool *flag, bool value)
{
	if (*flag == value || !lock_may_take(LOCK_RECORDER))
		return;
	LOCKED(LOCK_RECORDER);
	*flag = value;
	recorder.select_hooks(recorder.mode);
}

void recorder_set_limited(bool is_limited)
{
	set_for_hooks(&recorder.is_limited, is_limited);
}

void recorder_want_visit(bool wants_visit)
{
	set_for_hooks(&recorder.wants_visit, wants_visit);
}

const char *recorder_coverage(void)
{
	if (!recorder.has_started)
		return "none";
	return recorder.has_sampled ? "sampled" : recorder.has_missed ? "partial" : "exact";
}

bool recorder_is_exact(void)
{
	return recorder.has_started && !recorder.has_sampled && !recorder.has_missed;
}

uint64_t recorder_time_off(void)
{
	bool is_off = recorder.mode == RECORDING_OFF;
	return recorder.per_process.off_nanoseconds +
	       (is_off ? process_age() - recorder.per_process.off_since : 0);
}

void recorder_after_fork(void)
{
	RESET(recorder.per_process);
}
