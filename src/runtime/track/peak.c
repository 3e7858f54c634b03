#include "runtime/track/peak.h"

#include "runtime/core/footprint.h"
#include "runtime/core/process.h"
#include "runtime/core/requests.h"
#include "runtime/track/peak_wait.h"
#include "runtime/track/plan.h"
#include "runtime/track/recorder.h"
#include "runtime/track/rss_samples.h"

enum {
	SMALLEST_FALL_BYTES = 64 * 1024,
	SPAN_FALL_BYTES = 1 << 20,
	LARGE_FALL_BYTES = 4 << 20,
	LARGE_RISE_BYTES = 4 << 20,
	QUIET_NANOSECONDS = 100 * 1000,
	LONGEST_QUIET_NANOSECONDS = MILLISECOND,
	QUIET_PER_LOOK = 20,
	RSS_PER_NOTABLE_FALL = 20,
	CHANCE_FALL_SAMPLES = 8,
};

/* Bytes as requested. Only the difference between the two means anything. */
typedef struct {
	_Atomic int64_t now, high;
} level;

typedef struct {
	int64_t bytes[PEAK_SOURCE_COUNT];
} level_readings;

static struct {
	level levels[PEAK_SOURCE_COUNT];
	_Atomic int64_t high_sum_for_spans, sum_at_growth_check;
	_Atomic uint64_t enough_fall_bytes; /* A smaller fall is not worth reading RSS for. */
	_Atomic uint64_t own_bytes;         /* The runtime's resident memory, when last measured. */
	/* Of that, what the page map proved; and the most that a fork can have made shared. */
	_Atomic uint64_t sure_own_bytes, shared_own_bytes;
	struct {
		_Atomic uint64_t highest_dumped_bytes, last_dumped_bytes;
		_Atomic uint64_t next_look; /* When a small fall may next make us read RSS. */
		_Atomic uint64_t
			released_bytes; /* Since the last look, whatever was allocated meanwhile. */
		_Atomic uint64_t seen_high_bytes;   /* The highest that RSS was at such a look. */
		_Atomic uint64_t asking_rise_bytes; /* See peak_ask_after_rise(). */
		atomic_bool is_capturing, is_wanted;
		atomic_bool was_caught;         /* A thread has found a dump of the peak due. */
		uint64_t earlier_highest_bytes; /* highest_dumped_bytes before this capture. */
		level_readings captured_levels; /* As they were when it began. */
	} per_process;
} peak;

uint64_t own_resident_bytes(void)
{
	return LOAD(peak.own_bytes);
}

uint64_t without_own_bytes(uint64_t rss_bytes)
{
	return rss_bytes - smaller(rss_bytes, LOAD(peak.own_bytes));
}

uint64_t program_resident_bytes(void)
{
	own_residency own;
	if (own_residency_read(&own)) {
		STORE(peak.sure_own_bytes, own.sure_bytes);
		STORE(peak.own_bytes, own.sure_bytes + smaller(own.shared_or_zero_bytes,
							       LOAD(peak.shared_own_bytes)));
	}
	return without_own_bytes(resident_bytes_now());
}

uint64_t program_resident_bytes_dumped(void)
{
	return LOAD(peak.per_process.last_dumped_bytes);
}

uint64_t program_resident_bytes_highest(void)
{
	return LOAD(peak.per_process.highest_dumped_bytes);
}

static bool is_new_high(uint64_t program_bytes)
{
	return plan_is_new_high(program_bytes, program_resident_bytes_highest());
}

/* Returns the program's RSS; or, if that cannot be a new high, a bound that is cheaper to read. */
static uint64_t resident_bytes_if_high(bool *is_estimate)
{
	uint64_t bound_bytes = without_own_bytes(resident_bytes_bound());
	/* A fall from no new high matters only to a dump that is being captured. */
	*is_estimate = peak.per_process.is_capturing;
	return is_new_high(bound_bytes) ? without_own_bytes(resident_bytes_soon(is_estimate))
					: bound_bytes;
}

bool peak_may_be_due(void)
{
	bool is_estimate;
	return is_new_high(resident_bytes_if_high(&is_estimate));
}

static level_readings levels_now(void)
{
	level_readings readings;
	for (size_t i = 0; i < PEAK_SOURCE_COUNT; i++)
		readings.bytes[i] = LOAD(peak.levels[i].now);
	return readings;
}

/* Even when sampling, the first fall is believed, since it may be the only one. */
static bool doubts_falls(void)
{
	return recorder.sample_bytes && LOAD(peak.per_process.was_caught);
}

static void set_enough_fall(uint64_t rss_bytes)
{
	STORE(peak.enough_fall_bytes, plan_enough_fall_bytes(rss_bytes, doubts_falls()));
}

void peak_dump_begins(void)
{
	peak.per_process.is_capturing = true;
	STORE(peak.per_process.last_dumped_bytes, program_resident_bytes());
	peak.per_process.earlier_highest_bytes = program_resident_bytes_highest();
	peak.per_process.captured_levels = levels_now();
	raise_to(&peak.per_process.highest_dumped_bytes, LOAD(peak.per_process.last_dumped_bytes));
	set_enough_fall(program_resident_bytes_highest());
}

static capture_quality judge_capture(void)
{
	uint64_t fall_bytes = 0, dumped_bytes = program_resident_bytes_dumped();
	level_readings now = levels_now();
	for (size_t i = 0; i < PEAK_SOURCE_COUNT; i++) {
		int64_t change_bytes = now.bytes[i] - peak.per_process.captured_levels.bytes[i];
		fall_bytes += change_bytes < 0 ? -change_bytes : 0;
	}
	if (fall_bytes <= dumped_bytes / RSS_PER_NOTABLE_FALL)
		return CAPTURE_WHOLE;
	return dumped_bytes - smaller(dumped_bytes, fall_bytes) <
			       peak.per_process.earlier_highest_bytes
		       ? CAPTURE_NEEDLESS
		       : CAPTURE_OVERTAKEN;
}

capture_quality peak_dump_captured(uint64_t own_bytes)
{
	STORE(peak.own_bytes, own_bytes);
	STORE(peak.shared_own_bytes, own_bytes - smaller(own_bytes, LOAD(peak.sure_own_bytes)));
	capture_quality quality = judge_capture();
	peak.per_process.is_capturing = false;
	return peak_wait_release() ? quality : CAPTURE_WHOLE;
}

typedef struct {
	bool is_due, is_capturing;
	uint32_t releases;
} dump_state;

/*
 * In this order: a capture that begins meanwhile is what makes a dump no longer due, and one that
 * ends meanwhile must not count as the dump that this thread waits for.
 */
static dump_state read_dump_state(void)
{
	dump_state seen = { .is_due = peak_may_be_due() };
	seen.releases = peak_wait_releases();
	seen.is_capturing = peak.per_process.is_capturing;
	return seen;
}

void peak_catch(void)
{
	if (recorder_is_paused() || !process_writes_dumps())
		return;
	dump_state seen = read_dump_state();
	peak_wait wait;
	if (!seen.is_due && !seen.is_capturing)
		return;
	if (seen.is_due)
		STORE(peak.per_process.was_caught, true);
	if (!peak_wait_begin(&wait)) {
		request_send(&(request){ .type = REQUEST_PEAK });
		return;
	}
	/*
	 * Memory may have risen to a new high since that capture began. By the time that this
	 * thread runs again, the dump of that high may have begun too.
	 */
	if (seen.is_capturing) {
		peak_wait_for_release(&wait, seen.releases);
		seen = read_dump_state();
	}
	if (seen.is_due && !seen.is_capturing) {
		peak.per_process.is_wanted = true;
		requests_wake();
	}
	if (seen.is_due || seen.is_capturing)
		peak_wait_for_release(&wait, seen.releases);
}

bool peak_take_wish(void)
{
	return atomic_exchange(&peak.per_process.is_wanted, false);
}

void peak_skip(void)
{
	if (peak_take_wish())
		peak_wait_release();
}

void peak_await_capture(void)
{
	if (peak.per_process.is_capturing)
		peak_catch();
}

uint64_t peak_enough_fall_bytes(void)
{
	return larger(LOAD(peak.enough_fall_bytes), SMALLEST_FALL_BYTES);
}

static void watch_fall(level *falling, uint64_t fall_bytes, uint64_t release_bytes)
{
	/* A buffer that is allocated and freed in a loop must not cost a system call each time. */
	uint64_t now = process_age();
	if (fall_bytes < LARGE_FALL_BYTES && now < LOAD(peak.per_process.next_look) &&
	    !peak.per_process.is_capturing && !peak_wait_has_waiters())
		return;
	bool is_estimate;
	uint64_t rss_bytes = resident_bytes_if_high(&is_estimate);
	/* Reading RSS can be slow, and is less urgent below the highest dump. */
	uint64_t quiet =
		rss_bytes < program_resident_bytes_highest()
			? smaller((process_age() - now) * QUIET_PER_LOOK, LONGEST_QUIET_NANOSECONDS)
			: 0;
	STORE(peak.per_process.next_look, now + larger(quiet, QUIET_NANOSECONDS));
	raise_to(&peak.per_process.seen_high_bytes, rss_bytes);
	set_enough_fall(larger(rss_bytes, program_resident_bytes_highest()));
	/* RSS falls while the level stands still if touched memory is exchanged for untouched. */
	uint64_t rss_fall_bytes =
		larger(LOAD(peak.per_process.seen_high_bytes), rss_bytes) - rss_bytes;
	/* An estimate shows no fall, so all that was released may be one. */
	if (is_estimate)
		rss_fall_bytes = larger(rss_fall_bytes, LOAD(peak.per_process.released_bytes));
	/* Every other thread may have passed here too, and be about to release as much. */
	rss_fall_bytes += release_bytes * larger(LOAD(process.per_process.watched_threads), 1);
	if (larger(fall_bytes, rss_fall_bytes) >= peak_enough_fall_bytes()) {
		peak_catch();
		/* Only now, so that other threads that free meanwhile wait for the dump too. */
		STORE(falling->high, LOAD(falling->now));
		STORE(peak.per_process.seen_high_bytes, 0);
	} else if (is_estimate) {
		return;
	}
	STORE(peak.per_process.released_bytes, 0);
}

/* An open span must see RSS before it falls, even from a high that is not the process's. */
static void watch_for_spans(int64_t sum)
{
	int64_t fall_bytes = LOAD(peak.high_sum_for_spans) - sum;
	if (fall_bytes >= SPAN_FALL_BYTES)
		rss_samples_take();
	if (fall_bytes >= SPAN_FALL_BYTES || fall_bytes < 0)
		STORE(peak.high_sum_for_spans, sum);
}

static int64_t sum_levels(void)
{
	int64_t sum = 0;
	for (size_t i = 0; i < PEAK_SOURCE_COUNT; i++)
		sum += LOAD(peak.levels[i].now);
	return sum;
}

void peak_ask_after_rise(uint64_t rise_bytes)
{
	if (rise_bytes)
		STORE(peak.sum_at_growth_check, sum_levels());
	STORE(peak.per_process.asking_rise_bytes, rise_bytes);
}

/* Without a helper to watch RSS, the threads that allocate keep the dumps close behind growth. */
static void watch_growth(int64_t sum)
{
	uint64_t enough_bytes = requests_have_server() ? LOAD(peak.per_process.asking_rise_bytes)
						       : LARGE_RISE_BYTES;
	int64_t rise_bytes = sum - LOAD(peak.sum_at_growth_check);
	if (!enough_bytes || (rise_bytes >= 0 && (uint64_t)rise_bytes < enough_bytes))
		return;
	STORE(peak.sum_at_growth_check, sum);
	if (rise_bytes > 0 && process_writes_dumps() && !recorder_is_paused())
		request_send(&(request){ .type = REQUEST_GROWTH });
}

/*
 * A sample of a small block weighs a whole gap, so a few that are soon freed make the level of a
 * growing heap rise and fall. Only what a sample weighs beyond the gap is sure to be released.
 */
static void discount_chance(uint64_t *fall_bytes, uint64_t *release_bytes)
{
	uint64_t gap_bytes = recorder.sample_bytes;
	*release_bytes -= smaller(*release_bytes, gap_bytes);
	if (*fall_bytes < CHANCE_FALL_SAMPLES * gap_bytes)
		*fall_bytes = smaller(*fall_bytes, *release_bytes);
}

void peak_watch(peak_source source, int64_t change_bytes)
{
	level *changed = &peak.levels[source];
	int64_t now = atomic_fetch_add(&changed->now, change_bytes) + change_bytes,
		sum = sum_levels();
	watch_for_spans(sum);
	watch_growth(sum);

	int64_t high = LOAD(changed->high);
	if (now > high)
		STORE(changed->high, now);
	if (change_bytes >= 0)
		return;
	uint64_t fall_bytes = now < high ? high - now : 0, release_bytes = -change_bytes;
	if (source != PEAK_MAPPINGS && doubts_falls())
		discount_chance(&fall_bytes, &release_bytes);
	uint64_t enough_bytes = peak_enough_fall_bytes();
	if (fall_bytes >= enough_bytes ||
	    (source != PEAK_SMALL_BLOCKS &&
	     atomic_fetch_add(&peak.per_process.released_bytes, release_bytes) + release_bytes >=
		     enough_bytes / 2))
		watch_fall(changed, fall_bytes, release_bytes);
}

void peak_note_sharing(void)
{
	STORE(peak.shared_own_bytes, UINT64_MAX);
}

void peak_after_fork(void)
{
	peak_note_sharing();
	RESET(peak.per_process);
	peak_wait_after_fork();
	for (size_t i = 0; i < PEAK_SOURCE_COUNT; i++)
		peak.levels[i].high = peak.levels[i].now;
}
