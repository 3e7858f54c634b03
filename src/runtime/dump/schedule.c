#include "runtime/dump/schedule.h"

#include "runtime/core/footprint.h"
#include "runtime/core/process.h"
#include "runtime/core/settings.h"
#include "runtime/dump/dump.h"
#include "runtime/spans/events.h"
#include "runtime/track/peak.h"
#include "runtime/track/recorder.h"
#include "runtime/track/rss_samples.h"

enum {
	FIRST_STEP = 100 * MILLISECOND,
	/* A step is this part of the program's age, which makes about 280 dumps of a week. */
	AGE_PER_STEP = 20,
	/* And this many times what the last dump took. */
	STEP_PER_COST = 20,
	SMALLEST_DOUBLED_BYTES = 16 << 20,
	LONGEST_RESIZE_MILLISECONDS = 1000,
};

static struct {
	struct {
		uint64_t last_timed, first_seen_bytes;
		unsigned times_put_off;
	} per_process;
} schedule;

static uint64_t next_timed(void)
{
	uint64_t interval = settings.interval_nanoseconds;
	if (settings.has_interval)
		return interval ? (schedule.per_process.last_timed / interval + 1) * interval
				: UINT64_MAX;
	/* Any dump makes a timed one soon after it needless. */
	dump_times times = dump_times_so_far();
	return times.last_start + larger(larger(FIRST_STEP, times.last_start / AGE_PER_STEP),
					 times.last_cost * STEP_PER_COST);
}

static bool has_doubled(void)
{
	if (!schedule.per_process.first_seen_bytes)
		schedule.per_process.first_seen_bytes = resident_bytes_now();
	uint64_t before_bytes = dump_count() ? program_resident_bytes_dumped()
					     : schedule.per_process.first_seen_bytes;
	uint64_t doubled_bytes = larger(2 * before_bytes, SMALLEST_DOUBLED_BYTES);
	return resident_bytes_now() >= doubled_bytes && program_resident_bytes() >= doubled_bytes;
}

/* A dump would take a block that realloc is copying for free memory. */
static bool puts_off_dumps(void)
{
	schedule.per_process.times_put_off =
		recorder.per_process.slow_resizes ? schedule.per_process.times_put_off + 1 : 0;
	return schedule.per_process.times_put_off > 0 &&
	       schedule.per_process.times_put_off < LONGEST_RESIZE_MILLISECONDS;
}

uint64_t schedule_run(void)
{
	if (events_have_checkpoints())
		dump_flush_events();
	rss_samples_take();
	if (!process_writes_dumps() || recorder_is_paused())
		return SECOND;
	if (puts_off_dumps())
		return MILLISECOND;
	if (process_age() >= next_timed()) {
		if (dump_take("time", NULL) != 0)
			return FIRST_STEP;
		schedule.per_process.last_timed = process_age();
	} else if (has_doubled()) {
		dump_take("growth", NULL);
	}

	uint64_t now = process_age();
	uint64_t look = smaller(larger(now / 50, 20 * MILLISECOND), SECOND);
	return smaller(look, next_timed() - smaller(next_timed(), now));
}

void schedule_after_fork(void)
{
	RESET(schedule.per_process);
}
