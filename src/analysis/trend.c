/*
 * A leak is a straight line that holds to the end of the run. It is looked for in ever shorter
 * windows that end there, so that start-up, or a cache that filled early, does not hide it. What
 * is no leak is named by its rises and falls. All shares are of time, never of the dumps, which
 * crowd at the start and at peaks. What is no leak by the wall clock is judged once more, without
 * the time in which the process was idle. Where a leak is neither shown nor ruled out, the verdict
 * is unsettled.
 */
#include "analysis/trend.h"

#include "analysis/doubt.h"
#include "analysis/working_time.h"

#include <glib.h>
#include <math.h>

/* Points that are closer than this share of the run are one moment. */
#define MOMENT_SHARE (1.0 / 100)
/* The end of a run, where a program clears up and where a cache must have filled. */
#define END_SHARE 0.15
/* A rise or fall counts if it is this share of the range. */
#define SWING_SHARE (1.0 / 3)
/* A rise from one moment to the next is a step if it is this share of the gain. */
#define STEP_SHARE (1.0 / 12)
/* Work that is over sooner than this, and is followed by none, is taken to be start-up. */
#define LEAST_WORK_SECONDS 0.7
/* Keeping all that was allocated in less than this share of a run may be just loading data. */
#define LOADING_SHARE 0.2
/* Code that has been loading steadily for this long is loaded again and again. */
#define LONGEST_LOADING_SECONDS 60
/* A change in an estimate counts from this many standard deviations on. */
#define RESOLUTION_ERRORS 3

/* A curve looks straight from close by, so a shorter window must keep its pace better. */
static const struct {
	double share, least_pace;
	size_t fewest_points;
} windows[] = {
	{ 0.8, 0.5, 4 },
	{ 0.5, 0.75, 5 },
	{ 1.0 / 3, 0.8, 6 },
};

const char *trend_verdict_name(trend_verdict verdict)
{
	static const char *const names[TREND_COUNT] = {
		"growing", "unsettled", "levels-off", "sawtooth", "spike", "shrinking", "flat",
	};
	return names[verdict];
}

static size_t next_moment(const double *seconds, size_t count, size_t index)
{
	double least_seconds = seconds[index] + MOMENT_SHARE * (seconds[count - 1] - seconds[0]);
	do
		index++;
	while (index < count && seconds[index] < least_seconds);
	return index;
}

size_t trend_count_moments(const double *seconds, size_t count)
{
	size_t moments = 0;
	for (size_t i = 0; i < count; i = next_moment(seconds, count, i))
		moments++;
	return moments;
}

typedef struct {
	double seconds[FIT_POINT_LIMIT], bytes[FIT_POINT_LIMIT];
} point_store;

static stretch keep_moments(stretch all, point_store *store)
{
	size_t count = 0;
	for (size_t i = 0; i < all.count && count < FIT_POINT_LIMIT;
	     i = next_moment(all.seconds, all.count, i)) {
		store->seconds[count] = all.seconds[i];
		store->bytes[count++] = all.bytes[i];
	}
	return (stretch){ store->seconds, store->bytes, count };
}

typedef struct {
	double lowest, highest, range;
} bounds;

static bounds bounds_of(stretch points)
{
	bounds found = { points.bytes[0], points.bytes[0], 0 };
	for (size_t i = 1; i < points.count; i++) {
		found.lowest = MIN(found.lowest, points.bytes[i]);
		found.highest = MAX(found.highest, points.bytes[i]);
	}
	found.range = found.highest - found.lowest;
	return found;
}

/* Leaves out the points at the end that have fallen from the one before them. */
static stretch without_clearing_up(stretch all)
{
	stretch end = stretch_tail(all, END_SHARE, 2);
	size_t top = end.count - 1;
	while (top > 0 && end.bytes[top - 1] >= end.bytes[top])
		top--;
	if (end.bytes[top] == end.bytes[end.count - 1])
		return all;
	while (end.bytes[top + 1] == end.bytes[top])
		top++;
	stretch kept = { all.seconds, all.bytes, all.count - end.count + top + 1 };
	return trend_count_moments(kept.seconds, kept.count) >= windows[0].fewest_points ? kept
											 : all;
}

/* Where it turned: it counts once it has gone back by a swing. Peaks and troughs alternate. */
typedef struct {
	size_t peak_count, trough_count;
	double fall_bytes;   /* Summed over the troughs, each from the peak before it. */
	point_store troughs; /* The first FIT_POINT_LIMIT. */
} turns;

static void find_turns(turns *found, stretch points, double swing_bytes)
{
	found->peak_count = found->trough_count = 0;
	found->fall_bytes = 0;
	double direction = -1, peak_bytes = 0;
	for (size_t i = 1, extreme = 0; i < points.count; i++) {
		double onward = direction * (points.bytes[i] - points.bytes[extreme]);
		bool has_turned = onward <= -swing_bytes;
		if (has_turned && direction > 0) {
			found->peak_count++;
			peak_bytes = points.bytes[extreme];
		} else if (has_turned && found->peak_count &&
			   found->trough_count < FIT_POINT_LIMIT) {
			found->troughs.seconds[found->trough_count] = points.seconds[extreme];
			found->troughs.bytes[found->trough_count++] = points.bytes[extreme];
			found->fall_bytes += peak_bytes - points.bytes[extreme];
		}
		if (has_turned)
			direction = -direction;
		if (onward > 0 || has_turned)
			extreme = i;
	}
}

static size_t count_peaks(stretch points, double swing_bytes)
{
	turns found;
	find_turns(&found, points, swing_bytes);
	return found.peak_count;
}

/*
 * Whether what is never given back rose in several steps, and has not now paused for longer than it
 * used to: a leak may come in bursts.
 */
static bool keeps_stepping(stretch points, double rise_bytes)
{
	size_t last = points.count - 1, step_end = last, steps = 0;
	double step_bytes = points.bytes[last], floor_bytes = step_bytes;
	double last_pause_seconds = 0, longest_pause_seconds = 0;
	for (size_t i = last; i-- > 0;) {
		floor_bytes = MIN(floor_bytes, points.bytes[i]);
		if (step_bytes - floor_bytes < rise_bytes / 30)
			continue;
		if (steps++ == 0)
			last_pause_seconds = points.seconds[last] - points.seconds[i + 1];
		else
			longest_pause_seconds = MAX(longest_pause_seconds,
						    points.seconds[step_end] - points.seconds[i]);
		step_end = i;
		step_bytes = floor_bytes;
	}
	return steps >= 3 && last_pause_seconds <= MAX(1.25 * longest_pause_seconds,
						       stretch_length_seconds(points) / 8);
}

/* By how much a rate must differ from another to be believed. Few points understate their noise. */
static double rate_margin(stretch points, const fit *line)
{
	return (5 + 50 / (double)points.count) * line->rate_error;
}

static bool is_steady(stretch points, const fit *line, double least_pace, double resolution_bytes)
{
	double rate = line->bytes_per_second, rise_bytes = rate * stretch_length_seconds(points);
	if (rise_bytes < resolution_bytes || rise_bytes < 3 * line->noise_bytes ||
	    rate < rate_margin(points, line) || line->part_count < 2)
		return false;
	for (size_t i = 0; i < line->part_count; i++)
		if (line->part_rates[i] < rate / 4)
			return false;
	double last_rate = line->part_rates[line->part_count - 1];
	return last_rate >= least_pace * line->part_rates[0] && keeps_stepping(points, rise_bytes);
}

/* Returns 0 if there is no leak. */
static double find_leak_rate(stretch moments, double resolution_bytes)
{
	stretch start_up = moments;
	start_up.count -= stretch_tail(moments, windows[0].share, 1).count - 1;
	double leak_rate = 0;
	for (size_t i = 0; i < G_N_ELEMENTS(windows); i++) {
		stretch points = stretch_tail(moments, windows[i].share, windows[0].fewest_points);
		if (points.count < windows[i].fewest_points)
			break;
		fit line = fit_line(points);
		if (!is_steady(points, &line, windows[i].least_pace, resolution_bytes))
			continue;
		/* One tooth of a slow saw is straight too. */
		double rise_bytes = line.bytes_per_second * stretch_length_seconds(points);
		if (i > 0 &&
		    count_peaks(moments, rise_bytes / 2) > count_peaks(start_up, rise_bytes / 2))
			continue;
		if (fabs(line.bytes_per_second - leak_rate) >= rate_margin(points, &line))
			leak_rate = line.bytes_per_second;
	}
	return leak_rate;
}

/*
 * Tall teeth drown a leak as noise would, but their troughs rise with it. Dumps that beat against
 * the teeth can make troughs rise too, though by no more than half a tooth. 0 if there is no leak.
 */
static double find_leak_under_saw(stretch moments, double resolution_bytes)
{
	turns found;
	find_turns(&found, moments, SWING_SHARE / 2 * bounds_of(moments).range);
	stretch troughs = { found.troughs.seconds, found.troughs.bytes, found.trough_count };
	if (troughs.count < TREND_FEWEST_MOMENTS ||
	    troughs.seconds[troughs.count - 1] < stretch_tail(moments, 1.0 / 3, 1).seconds[0])
		return 0;
	fit line = fit_line(troughs);
	double rise_bytes = line.bytes_per_second * stretch_length_seconds(troughs);
	bool is_leak = rise_bytes > 0.6 * found.fall_bytes / (double)troughs.count &&
		       is_steady(troughs, &line, windows[0].least_pace, resolution_bytes);
	/* A dump seldom falls on a trough, so all the points give a better rate. */
	return is_leak ? fit_line(moments).bytes_per_second : 0;
}

/* Whether it spent less than a sixth of the time above the lowest third of its range. */
static bool is_briefly_high(stretch points)
{
	bounds all = bounds_of(points);
	double high_seconds = 0, level_bytes = all.lowest + SWING_SHARE * all.range;
	for (size_t i = 1; i < points.count; i++)
		high_seconds +=
			(points.seconds[i] - points.seconds[i - 1]) / 2 *
			((points.bytes[i - 1] > level_bytes) + (points.bytes[i] > level_bytes));
	return high_seconds < stretch_length_seconds(points) / 6;
}

static trend judge_rise(stretch moments, double range_bytes)
{
	stretch end = stretch_tail(moments, END_SHARE, 2);
	fit line = fit_line(end);
	double mean_rate = range_bytes / stretch_length_seconds(moments);
	stretch before = { moments.seconds, moments.bytes, moments.count - end.count + 1 };
	double new_high_bytes = bounds_of(end).highest - bounds_of(before).highest;
	bool has_levelled_off = line.bytes_per_second - 2 * line.rate_error < mean_rate / 2 ||
				new_high_bytes / stretch_length_seconds(end) < mean_rate / 2;
	return (trend){ .verdict = has_levelled_off ? TREND_LEVELS_OFF : TREND_UNSETTLED,
			.bytes_per_second = line.bytes_per_second };
}

/* Returns the series without the fall at its end, if the process was then shutting down. */
static stretch points_of(const trend_series *series)
{
	stretch whole = { series->seconds, series->bytes, series->count };
	return series->has_ended ? without_clearing_up(whole) : whole;
}

static double gain_of(stretch points)
{
	return points.bytes[points.count - 1] - bounds_of(points).lowest;
}

/* Returns 0 if there is no leak. */
static double find_any_leak(stretch moments, double resolution_bytes)
{
	double rate = find_leak_rate(moments, resolution_bytes);
	return rate > 0 ? rate : find_leak_under_saw(moments, resolution_bytes);
}

/* Returns what one sampled block stands for, or 0 if the sizes are exact. */
static double sample_bytes_of(const trend_series *series)
{
	stretch whole = { series->seconds, series->bytes, series->count };
	return series->variance / MAX(bounds_of(whole).highest, 1);
}

static trend judge_by_wall_clock(const trend_series *series)
{
	stretch whole = { series->seconds, series->bytes, series->count };
	if (bounds_of(whole).range < series->resolution_bytes)
		return (trend){ .verdict = TREND_FLAT };

	point_store store;
	stretch points = points_of(series), moments = keep_moments(points, &store);
	double rate = find_any_leak(moments, series->resolution_bytes);
	if (rate > 0)
		return (trend){ .verdict = TREND_GROWING, .bytes_per_second = rate };

	rate = fit_line(moments).bytes_per_second;
	if (count_peaks(whole, SWING_SHARE * bounds_of(whole).range) > 0 && is_briefly_high(whole))
		return (trend){ .verdict = TREND_SPIKE, .bytes_per_second = rate };
	bounds all = bounds_of(points);
	size_t peaks = count_peaks(points, SWING_SHARE * all.range);
	/* A wobble of a twentieth is no shape. */
	if (all.range < series->resolution_bytes || (peaks > 0 && all.range < all.highest / 20))
		return (trend){ .verdict = TREND_FLAT, .bytes_per_second = rate };
	if (peaks > 0)
		return (trend){ .verdict = peaks > 1 ? TREND_SAWTOOTH : TREND_SPIKE,
				.bytes_per_second = rate };
	if (points.bytes[points.count - 1] - all.lowest < SWING_SHARE * all.range)
		return (trend){ .verdict = TREND_SHRINKING,
				.bytes_per_second = -all.range / stretch_length_seconds(points) };
	return judge_rise(moments, all.range);
}

/*
 * Returns the rate of a rise that is too uneven for a leak but went on to the end, or else 0. Such
 * a rise sets a new high in its last fifth, and its later points keep a third of the mean pace.
 */
static double find_late_rise(stretch moments, double resolution_bytes)
{
	stretch end = stretch_tail(moments, 0.2, 2);
	stretch before = { moments.seconds, moments.bytes, moments.count - end.count + 1 };
	if (bounds_of(end).highest < bounds_of(before).highest + resolution_bytes)
		return 0;
	double rate = fit_line(stretch_tail(moments, 2.0 / 3, 4)).bytes_per_second;
	return rate > gain_of(moments) / stretch_length_seconds(moments) / 3 ? rate : 0;
}

/* Replaces found if the series rose until the work ended. Returns true if it is a leak. */
static bool judge_by_work(const trend_series *series, double least_rise_bytes, trend *found)
{
	g_autofree double *seconds = g_new(double, series->count);
	g_autofree double *bytes = g_new(double, series->count);
	stretch points = { seconds, bytes,
			   working_time_points(series, least_rise_bytes, seconds, bytes) };
	if (trend_count_moments(seconds, points.count) < TREND_FEWEST_MOMENTS)
		return false;
	/* With next to no idle time, a second opinion would only add false alarms. */
	double run_seconds = series->seconds[series->count - 1] - series->seconds[0];
	double work_seconds = stretch_length_seconds(points);
	if (work_seconds < LEAST_WORK_SECONDS || work_seconds > 0.9 * run_seconds)
		return false;

	point_store store;
	stretch moments = keep_moments(points, &store);
	double rate = find_any_leak(moments, series->resolution_bytes);
	bool may_be_loading = !series->has_churn && work_seconds < LOADING_SHARE * run_seconds;
	trend_verdict verdict = rate > 0 && !may_be_loading ? TREND_GROWING : TREND_UNSETTLED;
	if (rate <= 0 && found->verdict == TREND_LEVELS_OFF)
		rate = find_late_rise(moments, series->resolution_bytes);
	if (rate > 0 ||
	    doubt_may_still_rise(moments, series->resolution_bytes, sample_bytes_of(series)))
		*found = (trend){ verdict, rate, gain_of(points),
				  .idle_seconds = run_seconds - work_seconds };
	return rate > 0 && verdict == TREND_GROWING;
}

static trend find_verdict(const trend_series *series)
{
	trend found = judge_by_wall_clock(series);
	stretch points = points_of(series);
	if (bounds_of(points).range < series->resolution_bytes || found.verdict == TREND_SHRINKING)
		return found;
	point_store store;
	if (found.verdict != TREND_GROWING &&
	    doubt_may_still_rise(keep_moments(points, &store), series->resolution_bytes,
				 sample_bytes_of(series)))
		found.verdict = TREND_UNSETTLED;
	if (found.verdict == TREND_FLAT)
		return found;
	found.gained_bytes = gain_of(points);
	if (series->is_loading && found.verdict == TREND_GROWING &&
	    stretch_length_seconds(points) < LONGEST_LOADING_SECONDS)
		found.verdict = TREND_UNSETTLED;
	if (found.verdict == TREND_GROWING || series->is_loading || !series->work_bytes)
		return found;

	/*
	 * Small rises may be noise from idle time, or they may be a leak on top of a large
	 * start-up.
	 */
	if (!judge_by_work(series, bounds_of(points).range / 4 / (double)points.count, &found))
		judge_by_work(series, 0, &found);
	return found;
}

/*
 * Whether it rose in a few large steps, and has not now paused for longer than it did between two
 * of them. The next step may then be due.
 */
static bool may_step_again(stretch points)
{
	double gain_bytes = gain_of(points), stepped_bytes = 0, longest_gap_seconds = 0;
	size_t steps = 0, step_start = 0, step_end = 0;
	for (size_t i = 1; i < points.count; i++) {
		double rise_bytes = points.bytes[i] - points.bytes[i - 1];
		if (rise_bytes < STEP_SHARE * gain_bytes)
			continue;
		stepped_bytes += rise_bytes;
		/* A dump may fall in the middle of a step. */
		if (steps == 0 || i > step_end + 1) {
			if (steps++ > 0)
				longest_gap_seconds =
					MAX(longest_gap_seconds,
					    points.seconds[i] - points.seconds[step_start]);
			step_start = i - 1;
		}
		step_end = i;
	}
	return steps >= 2 && stepped_bytes > 0.8 * gain_bytes &&
	       doubt_deepest_fall(points) < STEP_SHARE * gain_bytes &&
	       points.seconds[points.count - 1] - points.seconds[step_end] <= longest_gap_seconds;
}

/* Estimates stray only as sampled blocks come and go, so one that never falls has no noise. */
static double sampling_resolution(const trend_series *series)
{
	stretch whole = { series->seconds, series->bytes, series->count };
	return RESOLUTION_ERRORS * MIN(sqrt(series->variance), MAX(doubt_deepest_fall(whole),
								   0.8 * sample_bytes_of(series)));
}

trend trend_judge(const trend_series *given)
{
	trend_series series = *given;
	series.resolution_bytes = MAX(given->resolution_bytes, sampling_resolution(given));
	trend found = find_verdict(&series);
	point_store store;
	/* Samples come in steps of their own, which doubt.h allows for. */
	if (found.verdict == TREND_LEVELS_OFF && !series.is_loading && series.variance == 0 &&
	    may_step_again(keep_moments(points_of(&series), &store)))
		found = (trend){ TREND_UNSETTLED, .gained_bytes = found.gained_bytes };
	double seconds = stretch_length_seconds(points_of(&series)) - found.idle_seconds;
	/* An uneven rise has no one rate, so it is given no more than its mean. */
	if (found.verdict == TREND_UNSETTLED &&
	    (found.bytes_per_second <= 0 || found.bytes_per_second * seconds > found.gained_bytes))
		found.bytes_per_second = found.gained_bytes / seconds;
	if (trend_is_rising(found))
		found.risen_bytes = MIN(found.gained_bytes, found.bytes_per_second * seconds);
	return found;
}
