/* Fits a straight line to a stretch of a series, in a way that outliers do not disturb. */
#pragma once

#include <stddef.h>

#define FIT_POINT_LIMIT 128

/* From 2 to FIT_POINT_LIMIT points, at strictly rising times. */
typedef struct {
	const double *seconds, *bytes;
	size_t count;
} stretch;

static inline double stretch_length_seconds(stretch points)
{
	return points.seconds[points.count - 1] - points.seconds[0];
}

/* Returns the points that lie in the last share of the stretch's time, but at least fewest. */
stretch stretch_tail(stretch points, double share, size_t fewest);

typedef struct {
	double bytes_per_second;
	double noise_bytes; /* How far points stray from the line, as a standard deviation. */
	double rate_error;  /* The standard error of bytes_per_second. */
	/* The rates from each quarter of the time that has points to the next such quarter. */
	double part_rates[3];
	size_t part_count;
} fit;

/* Returns the Theil-Sen line through the points, and how well they follow it. */
fit fit_line(stretch points);

/* Sorts the values, of which there is at least one, and returns their median. */
double fit_median(double *values, size_t count);
