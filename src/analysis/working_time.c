#include "analysis/working_time.h"

#include "analysis/fit.h"

#include <glib.h>

/* Under this share of its full load, a process is idle. */
#define IDLE_LOAD 0.05
/* Idle time may hold this share of all work, or timers and health checks at this rate. */
#define IDLE_WORK_SHARE 0.03
#define IDLE_BYTES_PER_SECOND 16384
/* Timers may use this share of a core while a process is idle. */
#define IDLE_CPU_LOAD 0.001
/*
 * A process that allocates nothing still works if it uses this share of its former CPU time. Much
 * of that went on new pages, unless it had churn.
 */
#define BUSY_CPU_SHARE 0.07
#define BUSY_CPU_SHARE_AFTER_CHURN 0.5

/* Step i is the time from point i - 1 to point i. */
static double step_seconds(const trend_series *series, size_t step)
{
	return series->seconds[step] - series->seconds[step - 1];
}

static double work_rate(const trend_series *series, size_t step)
{
	return (series->work_bytes[step] - series->work_bytes[step - 1]) /
	       step_seconds(series, step);
}

static bool may_be_shutdown(const trend_series *series, size_t point)
{
	double end = series->seconds[series->count - 1];
	return series->has_ended &&
	       end - series->seconds[point] <= SHUTDOWN_SHARE * (end - series->seconds[0]);
}

/* Returns the last point before the series was freed at shutdown, or 0 if it was freed earlier. */
static size_t find_last_held(const trend_series *series)
{
	const double *bytes = series->bytes;
	size_t last = series->count - 1;
	double lowest = bytes[0], highest = bytes[0];
	for (size_t i = 1; i <= last; i++) {
		lowest = MIN(lowest, bytes[i]);
		highest = MAX(highest, bytes[i]);
	}
	size_t held = last;
	while (held > 0 && bytes[held] < highest - (highest - lowest) / 3)
		held--;
	if (held == last)
		return last;
	size_t freed = held;
	while (bytes[freed] > bytes[last] + series->resolution_bytes)
		freed++;
	if (may_be_shutdown(series, freed))
		return held;
	/* A leak under a saw may have stopped in a trough. */
	return bytes[last] > lowest + (highest - lowest) / 3 ? last : 0;
}

/* Returns the median rate of work over the steps in which the series rose, or 0 for none. */
static double find_full_rate(const trend_series *series, size_t last, double least_rise_bytes)
{
	g_autofree double *rates = g_new(double, series->count);
	size_t count = 0;
	for (size_t step = 1; step <= last; step++)
		if (series->bytes[step] - series->bytes[step - 1] > least_rise_bytes)
			rates[count++] = work_rate(series, step);
	return count ? fit_median(rates, count) : 0;
}

static bool is_idle(const trend_series *series, size_t step, double full_rate)
{
	return step > 0 && step < series->count && work_rate(series, step) < IDLE_LOAD * full_rate;
}

/* A shutdown may be busy, as when it saves state. It is the work after the last idle time. */
static size_t skip_busy_shutdown(const trend_series *series, size_t last, double full_rate)
{
	size_t start = last;
	while (start > 0 && !is_idle(series, start, full_rate))
		start--;
	return start > 0 && may_be_shutdown(series, start) ? start : last;
}

/* Whether the process went on working in the steps in which it allocated next to nothing. */
static bool stayed_busy(const trend_series *series, size_t last, double full_rate)
{
	g_autofree double *quiet = g_new(double, series->count);
	g_autofree double *full = g_new(double, series->count);
	size_t quiet_count = 0, full_count = 0;
	for (size_t step = 1; series->cpu_seconds && step <= last; step++) {
		double load = (series->cpu_seconds[step] - series->cpu_seconds[step - 1]) /
			      step_seconds(series, step);
		if (is_idle(series, step, full_rate))
			quiet[quiet_count++] = load;
		else
			full[full_count++] = load;
	}
	double share = series->has_churn ? BUSY_CPU_SHARE_AFTER_CHURN : BUSY_CPU_SHARE;
	return quiet_count > 0 && full_count > 0 &&
	       fit_median(quiet, quiet_count) >
		       MAX(IDLE_CPU_LOAD, share * fit_median(full, full_count));
}

size_t working_time_points(const trend_series *series, double least_rise_bytes, double *seconds,
			   double *bytes)
{
	size_t last = find_last_held(series), count = 1;
	double full_rate = find_full_rate(series, last, least_rise_bytes);
	if (full_rate <= 0)
		return 0;
	last = skip_busy_shutdown(series, last, full_rate);
	if (stayed_busy(series, last, full_rate))
		return 0;

	seconds[0] = 0;
	bytes[0] = series->bytes[0];
	double idle_seconds = 0, idle_bytes = 0;
	for (size_t step = 1; step <= last; step++) {
		double length = step_seconds(series, step), rate = work_rate(series, step);
		if (is_idle(series, step, full_rate)) {
			idle_seconds += length;
			idle_bytes += length * rate;
			continue;
		}
		/*
		 * If a process keeps all that it allocates, any series is a straight line against
		 * its work. Then only a step in which work began or ended is shortened.
		 */
		if (series->has_churn || is_idle(series, step - 1, full_rate) ||
		    is_idle(series, step + 1, full_rate))
			length *= MIN(rate / full_rate, 1);
		seconds[count] = seconds[count - 1] + length;
		bytes[count++] = series->bytes[step];
	}
	bool was_idle = idle_bytes <= IDLE_WORK_SHARE * full_rate * seconds[count - 1] ||
			idle_bytes <= IDLE_BYTES_PER_SECOND * idle_seconds;
	return was_idle ? count : 0;
}
