#include "runtime/track/peak.h"

#include "runtime/core/footprint.h"
#include "runtime/core/process.h"
#include "runtime/core/requests.h"
#include "runtime/track/recorder.h"
#include "runtime/track/rss_samples.h"

enum {
	SMALLEST_FALL_BYTES = 64 * 1024,
	SPAN_FALL_BYTES = 1 << 20,
	LARGE_FALL_BYTES = 4 << 20,
	QUIET_NANOSECONDS = 100 * 1000,
};

static struct {
	/* The level is heap and mappings as requested. Only its differences mean anything. */
	_Atomic int64_t level, high_level, high_level_for_spans;
	_Atomic uint64_t enough_fall_bytes; /* A smaller fall is not worth reading RSS for. */
	_Atomic uint64_t own_bytes;         /* The runtime's resident memory, when last measured. */
	struct {
		_Atomic uint64_t highest_dumped_bytes, last_dumped_bytes;
		_Atomic uint64_t last_look; /* When a fall last made us read RSS. */
		atomic_bool is_capturing;
	} per_process;
} peak;

static uint64_t without_own(uint64_t rss_bytes)
{
	return rss_bytes - smaller(rss_bytes, LOAD(peak.own_bytes));
}

uint64_t program_resident_bytes(void)
{
	uint64_t own_bytes;
	if (own_resident_bytes(&own_bytes))
		STORE(peak.own_bytes, own_bytes);
	return without_own(resident_bytes_now());
}

uint64_t program_resident_bytes_dumped(void)
{
	return LOAD(peak.per_process.last_dumped_bytes);
}

static bool is_new_high(uint64_t program_bytes)
{
	return program_bytes > LOAD(peak.per_process.highest_dumped_bytes) +
				       LOAD(peak.per_process.highest_dumped_bytes) / 20;
}

bool peak_is_due(void)
{
	/* Measuring our own memory again is the slow part, and it only ever lowers the result. */
	return is_new_high(without_own(resident_bytes_now())) &&
	       is_new_high(program_resident_bytes());
}

void peak_dump_begins(void)
{
	peak.per_process.is_capturing = true;
	STORE(peak.per_process.last_dumped_bytes, program_resident_bytes());
	raise_to(&peak.per_process.highest_dumped_bytes, LOAD(peak.per_process.last_dumped_bytes));
}

void peak_dump_captured(uint64_t own_bytes)
{
	STORE(peak.own_bytes, own_bytes);
	peak.per_process.is_capturing = false;
}

void peak_catch(void)
{
	if (!recorder_is_paused() && process_writes_dumps() &&
	    (peak.per_process.is_capturing || peak_is_due()))
		request_send(&(request){ REQUEST_PEAK, .reason = "peak" });
}

void peak_await_capture(void)
{
	if (peak.per_process.is_capturing)
		peak_catch();
}

static void watch_fall(uint64_t fall_bytes)
{
	/* A buffer that is allocated and freed in a loop must not cost a system call each time. */
	uint64_t now = process_age();
	if (fall_bytes < LARGE_FALL_BYTES &&
	    now - LOAD(peak.per_process.last_look) < QUIET_NANOSECONDS &&
	    !peak.per_process.is_capturing)
		return;
	STORE(peak.per_process.last_look, now);

	uint64_t size_bytes = larger(without_own(resident_bytes_now()),
				     LOAD(peak.per_process.highest_dumped_bytes));
	STORE(peak.enough_fall_bytes, larger(size_bytes / 50, SMALLEST_FALL_BYTES));
	if (fall_bytes < LOAD(peak.enough_fall_bytes))
		return;
	peak_catch();
	/* Only now, so that other threads that free meanwhile wait for the dump too. */
	STORE(peak.high_level, LOAD(peak.level));
}

/* An open span must see RSS before it falls, even from a high that is not the process's. */
static void watch_for_spans(int64_t now)
{
	int64_t fall_bytes = LOAD(peak.high_level_for_spans) - now;
	if (fall_bytes >= SPAN_FALL_BYTES)
		rss_samples_take();
	if (fall_bytes >= SPAN_FALL_BYTES || fall_bytes < 0)
		STORE(peak.high_level_for_spans, now);
}

void peak_watch(int64_t change_bytes)
{
	int64_t now = atomic_fetch_add(&peak.level, change_bytes) + change_bytes;
	int64_t fall_bytes = LOAD(peak.high_level) - now;
	watch_for_spans(now);
	if (fall_bytes < 0)
		STORE(peak.high_level, now);
	else if (change_bytes < 0 &&
		 (uint64_t)fall_bytes >= larger(LOAD(peak.enough_fall_bytes), SMALLEST_FALL_BYTES))
		watch_fall(fall_bytes);
}

void peak_after_fork(void)
{
	RESET(peak.per_process);
	peak.high_level = peak.level;
}
