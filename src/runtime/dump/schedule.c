#include "runtime/dump/schedule.h"

#include "runtime/core/footprint.h"
#include "runtime/core/process.h"
#include "runtime/core/settings.h"
#include "runtime/dump/dump.h"
#include "runtime/dump/status.h"
#include "runtime/dump/unrecorded.h"
#include "runtime/spans/events.h"
#include "runtime/track/peak.h"
#include "runtime/track/peak_wait.h"
#include "runtime/track/recorder.h"
#include "runtime/track/rss_samples.h"
#include "runtime/track/sampler.h"

enum {
	FIRST_STEP = 100 * MILLISECOND,
	/* A step is at least this part of the program's age, which makes about 280 dumps of a week.
	 */
	AGE_PER_STEP = 28,
	/* It is also this many times what a dump takes, as long as that leaves enough to show a
	 * trend. */
	STEP_PER_COST = 14,
	SAMPLED_STEP_PER_COST = 100,
	LONGEST_EARLY_STEP = 200 * MILLISECOND,
	AGE_PER_LONGEST_STEP = 8,
	LEAST_STEP_PER_COST = 2,

	/* Growth earns a dump at 16 MiB or a sixteenth of RSS, or sooner if dumps are slow or a
	 * limit is near. */
	GROWTH_BYTES = 16 << 20,
	RSS_PER_GROWTH = 16,
	LAG_BYTES = 26 << 20,
	RSS_PER_LAG = 12,
	FAST_BYTES_PER_MILLISECOND = 256 << 10,
	LEAST_GROWTH_BYTES = 1 << 20,
	RSS_PER_LEAST_GROWTH = 100,
	HEADROOM_PER_GROWTH = 4,

	/* RSS is read soon after a quick rise, and then at steps that double up to the slow one. */
	QUICK_RISE_BYTES = 1 << 20,
	QUICK_LOOK = 5 * MILLISECOND,
	SLOW_LOOK = 50 * MILLISECOND,
	LONGEST_RESIZE_MILLISECONDS = 1000,
};

static struct {
	struct {
		uint64_t last_timed, first_seen_bytes, last_seen_bytes, highest_seen_bytes;
		uint64_t look_step;
		unsigned times_put_off;
	} per_process;
} schedule;

/* Every step is the first one doubled some times, so longer steps meet shorter ones. */
static uint64_t timed_step(void)
{
	if (settings.has_interval)
		return settings.interval_nanoseconds;
	dump_times times = dump_times_so_far();
	uint64_t age = times.last_start, cost = times.last_processor_time;
	uint64_t least =
		smaller(cost * (recorder.sample_bytes ? SAMPLED_STEP_PER_COST : STEP_PER_COST),
			larger(LONGEST_EARLY_STEP, age / AGE_PER_LONGEST_STEP));
	least = larger(least, larger(age / AGE_PER_STEP, cost * LEAST_STEP_PER_COST));
	uint64_t step = FIRST_STEP;
	while (step < least)
		step *= 2;
	return step;
}

/*
 * Returns the process's age at which the next timed dump is due, or UINT64_MAX. That is when the
 * machine's clock is at a multiple of the step, so the processes of a service dump together with no
 * word between them.
 */
static uint64_t next_timed(void)
{
	uint64_t step = timed_step(), birth = process.per_process.birth;
	if (!step || recorder_is_paused())
		return UINT64_MAX;
	/* Its birth, and by default any dump, makes a timed one needless for half a step. */
	uint64_t after = (settings.has_interval ? 0 : dump_times_so_far().last_start) + step / 2;
	return ((birth + larger(after, schedule.per_process.last_timed)) / step + 1) * step - birth;
}

/* Returns what the control group can still give, counting its page cache as free; or UINT64_MAX. */
static uint64_t headroom_bytes(void)
{
	cgroup_account account;
	if (!cgroup_read_account(status_cgroup(), status_cgroup()->limiting_folder, &account))
		return UINT64_MAX;
	return account.limit - smaller(account.current - account.page_cache, account.limit);
}

static bool has_grown_enough(uint64_t before_bytes, uint64_t now_bytes)
{
	uint64_t growth_bytes = now_bytes - smaller(before_bytes, now_bytes);
	if (growth_bytes < larger(LEAST_GROWTH_BYTES, before_bytes / RSS_PER_LEAST_GROWTH))
		return false;
	/* A dump is of no use until it is written, and meanwhile a fast program grows on. */
	uint64_t lag_bytes = growth_bytes + dump_times_so_far().last_processor_time / MILLISECOND *
						    FAST_BYTES_PER_MILLISECOND;
	return growth_bytes >= larger(GROWTH_BYTES, before_bytes / RSS_PER_GROWTH) ||
	       lag_bytes >= larger(LAG_BYTES, before_bytes / RSS_PER_LAG) ||
	       growth_bytes >= headroom_bytes() / HEADROOM_PER_GROWTH;
}

void schedule_follow_growth(void)
{
	uint64_t seen_bytes = without_own_bytes(resident_bytes_now());
	uint64_t step = seen_bytes >= schedule.per_process.last_seen_bytes + QUICK_RISE_BYTES
				? QUICK_LOOK
				: 2 * schedule.per_process.look_step;
	schedule.per_process.look_step = smaller(larger(step, QUICK_LOOK), SLOW_LOOK);
	schedule.per_process.last_seen_bytes = seen_bytes;
	schedule.per_process.first_seen_bytes = schedule.per_process.first_seen_bytes ?: seen_bytes;
	uint64_t before_bytes = dump_count() ? program_resident_bytes_dumped()
					     : schedule.per_process.first_seen_bytes;
	/* Measuring our own memory again is the slow part, and it only ever lowers the result. */
	uint64_t highest_bytes = schedule.per_process.highest_seen_bytes;
	bool has_grown = !recorder_is_paused() && has_grown_enough(before_bytes, seen_bytes);
	bool may_exit_at_once = process.is_forked && process_age() < QUICK_LOOK;
	if (!has_grown && (may_exit_at_once || seen_bytes <= highest_bytes + highest_bytes / 200))
		return;
	/* Sparse samples add little to it between two dumps. */
	bool knows_own_memory = !has_grown && !sampler.is_dense && dump_count();
	uint64_t now_bytes = knows_own_memory ? seen_bytes : program_resident_bytes();
	schedule.per_process.highest_seen_bytes = larger(highest_bytes, now_bytes);
	status_note_rss(now_bytes);
	if (has_grown && has_grown_enough(before_bytes, now_bytes))
		dump_take("growth");
}

/* A dump would take a block that realloc is copying for free memory. */
static bool puts_off_dumps(void)
{
	schedule.per_process.times_put_off =
		recorder.per_process.slow_resizes ? schedule.per_process.times_put_off + 1 : 0;
	return schedule.per_process.times_put_off > 0 &&
	       schedule.per_process.times_put_off < LONGEST_RESIZE_MILLISECONDS;
}

void schedule_take_peak(void)
{
	if (!peak_take_wish())
		return;
	uint32_t releases = peak_wait_releases();
	if (peak_is_due())
		dump_take("peak");
	if (peak_wait_releases() == releases)
		peak_wait_release();
}

uint64_t schedule_run(void)
{
	if (events_have_checkpoints())
		dump_flush_events();
	rss_samples_take();
	if (!process_writes_dumps())
		return SECOND;
	unrecorded_write();
	if (puts_off_dumps())
		return MILLISECOND;
	status_tick();
	uint64_t due = next_timed(), now = process_age();
	if (now >= due) {
		/* After a stop or a long dump, the others' round is past. */
		if (dump_take_timed(now - due < timed_step() / 2 ? process.per_process.birth + due
								 : 0) != 0)
			return SLOW_LOOK;
		schedule.per_process.last_timed = process_age();
		due = next_timed();
	}
	schedule_follow_growth();
	if (recorder_is_paused())
		return SECOND;
	return smaller(schedule.per_process.look_step, due - smaller(due, process_age()));
}

void schedule_after_fork(void)
{
	RESET(schedule.per_process);
}
