#include "runtime/dump/schedule.h"

#include "runtime/core/footprint.h"
#include "runtime/core/process.h"
#include "runtime/core/settings.h"
#include "runtime/dump/bound.h"
#include "runtime/dump/dump.h"
#include "runtime/dump/status.h"
#include "runtime/dump/unrecorded.h"
#include "runtime/spans/events.h"
#include "runtime/track/peak.h"
#include "runtime/track/peak_wait.h"
#include "runtime/track/plan.h"
#include "runtime/track/recorder.h"
#include "runtime/track/rss_samples.h"
#include "runtime/track/sampler.h"

enum {
	HEADROOM_LIFE = 250 * MILLISECOND, /* While RSS stands still. */
	LONGEST_RESIZE_MILLISECONDS = 1000,
};

static struct {
	struct {
		uint64_t last_timed, first_seen_bytes, last_seen_bytes, highest_seen_bytes;
		uint64_t look_step;
		struct {
			uint64_t bytes, stale_at, rss_bytes;
		} headroom;
		unsigned times_put_off;
	} per_process;
} schedule;

/* Returns what the control group can still give, counting its page cache as free; or UINT64_MAX. */
static uint64_t read_headroom(uint64_t rss_bytes)
{
	/* Many processes exit or exec at once. */
	if (process_age() < PLAN_QUICK_LOOK)
		return UINT64_MAX;
	__auto_type known = &schedule.per_process.headroom;
	if (process_age() < known->stale_at &&
	    rss_bytes < known->rss_bytes + PLAN_LEAST_CHANGE_BYTES)
		return known->bytes;
	known->stale_at = process_age() + HEADROOM_LIFE;
	known->rss_bytes = rss_bytes;
	cgroup_account account;
	if (!cgroup_read_account(status_cgroup(), status_cgroup()->limiting_folder, &account))
		return known->bytes = UINT64_MAX;
	return known->bytes =
		       account.limit - smaller(account.current - account.page_cache, account.limit);
}

static plan_readings gather(uint64_t rss_bytes)
{
	dump_times times = dump_times_so_far();
	return (plan_readings){
		.birth = process.per_process.birth,
		.age = process_age(),
		.is_sampled = recorder.sample_bytes,
		.rss_bytes = rss_bytes,
		.headroom_bytes = UINT64_MAX,
		.last_look = { schedule.per_process.last_seen_bytes,
			       schedule.per_process.look_step },
		.last_dump = { times.last_start,
			       dump_count() ? program_resident_bytes_dumped()
					    : schedule.per_process.first_seen_bytes,
			       times.last_processor_time, times.last_heap_file_bytes },
		.highest_dumped_bytes = program_resident_bytes_highest(),
		.last_timed = schedule.per_process.last_timed,
	};
}

/* Whether the highest RSS in the .status file is out of date. */
static bool is_highest_yet(uint64_t rss_bytes)
{
	uint64_t highest_bytes = schedule.per_process.highest_seen_bytes;
	bool may_exit_at_once = process_age() < PLAN_QUICK_LOOK;
	return !may_exit_at_once && rss_bytes > highest_bytes + highest_bytes / 200;
}

/* Reads RSS, and does what the plan and the bound say. Returns the time until the next look. */
static uint64_t look(uint64_t interval)
{
	uint64_t rss_bytes = resident_bytes_now(), seen_bytes = without_own_bytes(rss_bytes);
	schedule.per_process.first_seen_bytes = schedule.per_process.first_seen_bytes ?: seen_bytes;
	plan_readings now = gather(seen_bytes);
	now.interval = interval;
	now.headroom_bytes = read_headroom(rss_bytes);
	bound_guard_headroom(now.headroom_bytes);
	plan_decision decided = plan_decide(&now);
	schedule.per_process.last_seen_bytes = seen_bytes;
	schedule.per_process.look_step = decided.look_step;

	/* Measuring our own memory again is the slow part, and it only ever lowers RSS. */
	bool is_paused = recorder_is_paused();
	bool must_measure = (decided.dump == PLAN_GROWTH && !is_paused) ||
			    bound_needs_review(now.headroom_bytes);
	if (must_measure || is_highest_yet(seen_bytes)) {
		/* Sparse samples add little to it between two dumps. */
		if (must_measure || sampler.is_dense || !dump_count()) {
			now.rss_bytes = program_resident_bytes();
			bound_review(now.rss_bytes, now.headroom_bytes);
			decided.dump = plan_decide(&now).dump;
		}
		schedule.per_process.highest_seen_bytes =
			larger(schedule.per_process.highest_seen_bytes, now.rss_bytes);
		status_note_rss(now.rss_bytes);
	}

	if (is_paused)
		return SECOND;
	if (decided.dump == PLAN_NO_DUMP)
		return decided.wait;
	if (decided.dump == PLAN_TIME ? dump_take_timed(decided.round) : dump_take("growth"))
		return PLAN_SLOW_LOOK;
	if (decided.dump == PLAN_TIME)
		schedule.per_process.last_timed = process_age();
	return 0;
}

void schedule_follow_growth(void)
{
	look(0);
}

int schedule_follow_fall(void)
{
	if (!peak_may_be_due())
		return 0;
	plan_readings now = gather(program_resident_bytes());
	now.is_falling = true;
	return plan_decide(&now).dump == PLAN_PEAK ? dump_take("peak") : 0;
}

/* A dump would take a block that realloc is copying, or calloc clearing, for free memory. */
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
	schedule_follow_fall();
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
	return look(settings.has_interval ? settings.interval_nanoseconds : PLAN_OWN_INTERVAL);
}

void schedule_after_fork(void)
{
	RESET(schedule.per_process);
}
