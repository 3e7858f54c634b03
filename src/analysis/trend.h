/* Tells the shape of a size over time: a leak from a cache, a sawtooth and a spike. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define TREND_FEWEST_MOMENTS 5

typedef enum {
	TREND_GROWING,    /* It rises steadily, up to the end. */
	TREND_UNSETTLED,  /* It was rising at the end, but too briefly or unevenly to tell. */
	TREND_LEVELS_OFF, /* It rose, and then stopped or nearly so. */
	TREND_SAWTOOTH,   /* It rises and falls again and again. */
	TREND_SPIKE,      /* It rose and fell once, or is high only briefly. */
	TREND_SHRINKING,
	TREND_FLAT,
	TREND_COUNT,
} trend_verdict;

const char *trend_verdict_name(trend_verdict verdict);

typedef struct {
	const double *seconds; /* Strictly rising, by steps of any lengths. */
	const double *bytes;
	size_t count;
	double resolution_bytes; /* A smaller change than this means nothing. */
	bool has_ended;          /* The process then exited, so a last fall is its clearing up. */
} trend_series;

typedef struct {
	trend_verdict verdict;
	double bytes_per_second; /* Of a leak, its latest steady rate. */
} trend;

static inline bool trend_is_rising(trend found)
{
	return found.verdict == TREND_GROWING || found.verdict == TREND_UNSETTLED;
}

/* How many of these times are far enough apart to count. */
size_t trend_count_moments(const double *seconds, size_t count);

/* The series must have TREND_FEWEST_MOMENTS. */
trend trend_judge(const trend_series *series);
