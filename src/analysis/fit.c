#include "analysis/fit.h"

#include <glib.h>
#include <math.h>

/* Of normal noise, the standard deviation over the median deviation. */
#define DEVIATION_PER_MEDIAN 1.4826

stretch stretch_tail(stretch points, double share, size_t fewest)
{
	double from_seconds = points.seconds[0] + (1 - share) * stretch_length_seconds(points);
	size_t first = 0;
	while (first + fewest < points.count && points.seconds[first] < from_seconds)
		first++;
	return (stretch){ points.seconds + first, points.bytes + first, points.count - first };
}

static int compare_doubles(const void *a, const void *b)
{
	double left = *(const double *)a, right = *(const double *)b;
	return (left > right) - (left < right);
}

double fit_median(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), compare_doubles);
	return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

/*
 * Theil and Sen's estimate: the median slope of pairs. Close pairs are left out, because most of
 * them lie on one tread of a staircase or one tooth of a saw.
 */
static double median_rate(stretch points)
{
	double rates[FIT_POINT_LIMIT * (FIT_POINT_LIMIT - 1) / 2];
	size_t count = 0;
	for (size_t late = 1; late < points.count; late++)
		for (size_t early = 0; early < late; early++) {
			double seconds = points.seconds[late] - points.seconds[early];
			if (seconds >= stretch_length_seconds(points) / 4)
				rates[count++] =
					(points.bytes[late] - points.bytes[early]) / seconds;
		}
	return fit_median(rates, count);
}

/* residuals are the points' heights over any line of the fitted rate; they are reordered. */
static void fit_parts(fit *line, stretch points, double *residuals)
{
	double last_seconds = 0, last_residual = 0;
	for (size_t quarter = 1, first = 0, end = 0; quarter <= 4; quarter++, first = end) {
		double limit = (double)quarter * stretch_length_seconds(points) / 4;
		while (end < points.count && points.seconds[end] - points.seconds[0] <= limit)
			end++;
		if (end == first)
			continue;
		double seconds = (points.seconds[first] + points.seconds[end - 1]) / 2;
		double residual = fit_median(residuals + first, end - first);
		if (first > 0)
			line->part_rates[line->part_count++] =
				line->bytes_per_second +
				(residual - last_residual) / (seconds - last_seconds);
		last_seconds = seconds;
		last_residual = residual;
	}
}

fit fit_line(stretch points)
{
	g_assert(points.count >= 2 && points.count <= FIT_POINT_LIMIT);
	fit line = { .bytes_per_second = median_rate(points) };
	double residuals[FIT_POINT_LIMIT];
	for (size_t i = 0; i < points.count; i++)
		residuals[i] = points.bytes[i] -
			       line.bytes_per_second * (points.seconds[i] - points.seconds[0]);
	fit_parts(&line, points, residuals);

	double middle = fit_median(residuals, points.count);
	for (size_t i = 0; i < points.count; i++)
		residuals[i] = fabs(residuals[i] - middle);
	line.noise_bytes = DEVIATION_PER_MEDIAN * fit_median(residuals, points.count);
	line.rate_error =
		line.noise_bytes * sqrt(12 / (double)points.count) / stretch_length_seconds(points);
	return line;
}
