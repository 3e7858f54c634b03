#include "analysis/doubt.h"

#include <glib.h>
#include <math.h>

double doubt_deepest_fall(stretch points)
{
	double highest = points.bytes[0], fall = 0;
	for (size_t i = 1; i < points.count; i++) {
		highest = MAX(highest, points.bytes[i]);
		fall = MAX(fall, highest - points.bytes[i]);
	}
	return fall;
}

/* The lowest and the highest point in each third of the time. */
typedef struct {
	double lowest[3], highest[3], count[3];
} band;

static band band_of(stretch points)
{
	band found = { .lowest = { INFINITY, INFINITY, INFINITY } };
	for (size_t i = 0; i < points.count; i++) {
		double share =
			(points.seconds[i] - points.seconds[0]) / stretch_length_seconds(points);
		size_t third = MIN((size_t)(3 * share), 2);
		found.lowest[third] = MIN(found.lowest[third], points.bytes[i]);
		found.highest[third] = MAX(found.highest[third], points.bytes[i]);
		found.count[third]++;
	}
	return found;
}

/* Whether the end of the run stays in a range that a rise at this rate would have left. */
static bool has_stopped(stretch moments, double bytes_per_second)
{
	stretch end = stretch_tail(moments, 0.2, 3);
	double lowest = end.bytes[0], highest = end.bytes[0];
	for (size_t i = 1; i < end.count; i++) {
		lowest = MIN(lowest, end.bytes[i]);
		highest = MAX(highest, end.bytes[i]);
	}
	return highest - lowest < 0.6 * bytes_per_second * stretch_length_seconds(end);
}

/* Returns the rate of a line that rises through the noise and does not clearly slow down, or 0. */
static double find_line_rise(stretch points, double resolution_bytes)
{
	fit line = fit_line(points);
	band edges = band_of(points);
	double rate = line.bytes_per_second, seconds = stretch_length_seconds(points);
	double fall = doubt_deepest_fall(points);
	if (rate * seconds < resolution_bytes || rate < 4 * line.rate_error ||
	    rate * seconds < 5 * fall / sqrt((double)points.count) || line.part_count < 2)
		return 0;
	/* The lowest points must rise with it, and not only where a cache finished filling. */
	double early = edges.lowest[1] - edges.lowest[0], late = edges.lowest[2] - edges.lowest[1];
	if (edges.count[1] == 0 || early + late < rate * seconds / 3 || early > rate * seconds)
		return 0;
	/* Of a curve, the line's errors are no noise. Only noise makes a series fall. */
	double slack = MIN(8 * line.rate_error, 4 * fall / seconds);
	return line.part_rates[line.part_count - 1] + slack >= 0.75 * rate
		       ? MIN(rate, 1.5 * (early + late) / seconds)
		       : 0;
}

/* Returns the rate at which the troughs and peaks of a saw rise from third to third, or 0. */
static double find_band_rise(stretch points, double resolution_bytes)
{
	band edges = band_of(points);
	double early = edges.lowest[1] - edges.lowest[0] + edges.highest[1] - edges.highest[0];
	double late = edges.lowest[2] - edges.lowest[1] + edges.highest[2] - edges.highest[1];
	double fall = doubt_deepest_fall(points);
	/* The fewer the points, the further they are from the true troughs and peaks. */
	double least = MAX(resolution_bytes, fall * MAX(1.0 / 8, 4.0 / (edges.count[2] + 1)));
	bool rises = fall >= resolution_bytes && edges.count[1] > 0 && early > least &&
		     late > MAX(least, early / 2) && edges.lowest[2] > edges.lowest[0] + least &&
		     edges.highest[2] > edges.highest[0];
	return rises ? 0.75 * (early + late) / stretch_length_seconds(points) : 0;
}

/*
 * The samples of a leak come at random times, and so a pause in them proves nothing unless chance
 * is unlikely to make it. The number that fall in an end of the run is binomial.
 */
static bool pause_may_be_chance(stretch points, double sample_bytes)
{
	double last_bytes = points.bytes[points.count - 1];
	double samples = (last_bytes - points.bytes[0]) / sample_bytes;
	if (samples * sample_bytes < 3 * doubt_deepest_fall(points) || samples < 3)
		return false;
	for (size_t i = 1; i + 1 < points.count; i++) {
		double share = 1 - (points.seconds[i] - points.seconds[0]) /
					   stretch_length_seconds(points);
		double late = (last_bytes - points.bytes[i]) / sample_bytes;
		if (late < samples * share / 3 &&
		    samples * share - late > 4 * sqrt(samples * share * (1 - share)))
			return false;
	}
	return true;
}

bool doubt_may_still_rise(stretch moments, double resolution_bytes, double sample_bytes)
{
	if (sample_bytes > 0 && pause_may_be_chance(moments, sample_bytes))
		return true;
	stretch most = stretch_tail(moments, 0.85, 5), half = stretch_tail(moments, 0.5, 5);
	double line_rate = fmax(find_line_rise(most, resolution_bytes),
				find_line_rise(half, resolution_bytes));
	double rate = fmax(line_rate, find_band_rise(most, resolution_bytes));
	return rate > 0 && !has_stopped(moments, rate);
}
