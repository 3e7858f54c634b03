#include "runtime/peak.h"

#include "capture/sys/arena.h"
#include "runtime/descriptors.h"
#include "runtime/helper.h"
#include "runtime/process.h"
#include "runtime/readings.h"
#include "runtime/recorder.h"

enum {
	SMALLEST_FALL_BYTES = 64 * 1024,
	SPAN_FALL_BYTES = 1 << 20,
	LARGE_FALL_BYTES = 4 << 20,
	QUIET_NANOSECONDS = 100 * 1000,
};

/* The level is heap and mappings as requested. Only its differences mean anything. */
static _Atomic int64_t level, high_level, high_level_for_spans;
static _Atomic uint64_t enough_fall_bytes = SMALLEST_FALL_BYTES, last_look;
static _Atomic uint64_t highest_dumped_bytes, last_dumped_bytes, own_bytes;
static atomic_bool is_capturing;

static uint64_t without_own(uint64_t rss_bytes)
{
	return rss_bytes - smaller(rss_bytes, LOAD(own_bytes));
}

uint64_t program_resident_bytes(void)
{
	STORE(own_bytes, arena_resident_bytes());
	return without_own(resident_bytes_now());
}

uint64_t program_resident_bytes_dumped(void)
{
	return LOAD(last_dumped_bytes);
}

static bool is_new_high(uint64_t program_bytes)
{
	return program_bytes > LOAD(highest_dumped_bytes) + LOAD(highest_dumped_bytes) / 20;
}

bool peak_is_due(void)
{
	/* Measuring our own memory again is the slow part, and it only ever lowers the result. */
	return is_new_high(without_own(resident_bytes_now())) &&
	       is_new_high(program_resident_bytes());
}

void peak_dump_begins(void)
{
	is_capturing = true;
	STORE(last_dumped_bytes, program_resident_bytes());
	raise_to(&highest_dumped_bytes, LOAD(last_dumped_bytes));
}

void peak_dump_captured(void)
{
	is_capturing = false;
}

void peak_catch(void)
{
	if (!recorder_is_paused() && process_writes_dumps() && (is_capturing || peak_is_due()))
		helper_request(&(request){ REQUEST_PEAK, .reason = "peak" });
}

void peak_await_capture(void)
{
	if (is_capturing)
		peak_catch();
}

static void watch_fall(uint64_t fall_bytes)
{
	/* A buffer that is allocated and freed in a loop must not cost a system call each time. */
	uint64_t now = process_age();
	if (fall_bytes < LARGE_FALL_BYTES && now - LOAD(last_look) < QUIET_NANOSECONDS &&
	    !is_capturing)
		return;
	STORE(last_look, now);

	uint64_t size_bytes = larger(without_own(resident_bytes_now()), LOAD(highest_dumped_bytes));
	STORE(enough_fall_bytes, larger(size_bytes / 50, SMALLEST_FALL_BYTES));
	if (fall_bytes < LOAD(enough_fall_bytes))
		return;
	peak_catch();
	/* Only now, so that other threads that free meanwhile wait for the dump too. */
	STORE(high_level, LOAD(level));
}

/* An open span must see RSS before it falls, even from a high that is not the process's. */
static void watch_for_spans(int64_t now)
{
	int64_t fall_bytes = LOAD(high_level_for_spans) - now;
	if (fall_bytes >= SPAN_FALL_BYTES)
		readings_take();
	if (fall_bytes >= SPAN_FALL_BYTES || fall_bytes < 0)
		STORE(high_level_for_spans, now);
}

void peak_watch(int64_t change_bytes)
{
	int64_t now = atomic_fetch_add(&level, change_bytes) + change_bytes;
	int64_t fall_bytes = LOAD(high_level) - now;
	watch_for_spans(now);
	if (fall_bytes < 0)
		STORE(high_level, now);
	else if (change_bytes < 0 && (uint64_t)fall_bytes >= LOAD(enough_fall_bytes))
		watch_fall(fall_bytes);
}

void peak_after_fork(void)
{
	is_capturing = false;
	highest_dumped_bytes = last_dumped_bytes = last_look = 0;
	high_level = level;
}
