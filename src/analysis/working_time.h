/*
 * Puts a series on a clock that runs only while the process works. A leak stops rising when its
 * service idles, and so by the wall clock it looks like a cache that has filled.
 */
#pragma once

#include "analysis/trend.h"

/*
 * Fills seconds and bytes, which have room for the series' count, with the points that are left
 * without idling and shutdown, and returns how many there are. The series must have work_bytes.
 *
 * A full load is the process's usual rate of work between dumps in which the series rose by more
 * than least_rise_bytes. Under a lighter load the clock runs slower, and it never runs faster than
 * the wall clock, so a burst of allocation at start-up does not swamp the rest.
 *
 * Returns 0 if the series is clearly no leak: it was given back while the process lived on, or it
 * stood still through a fair amount of light work, or while the process went on using the CPU.
 */
size_t working_time_points(const trend_series *series, double least_rise_bytes, double *seconds,
			   double *bytes);
