/* Classifies how a size changes over a run, to tell a leak from a cache, a sawtooth or a spike. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A moment is one dump, or several that came so close together that they count as one. */
#define TREND_FEWEST_MOMENTS 5

/* The share of a run, at its end, in which a process that has ended may be shutting down. */
#define SHUTDOWN_SHARE 0.2

typedef enum {
	TREND_GROWING,    /* It rises steadily for as long as the process works. */
	TREND_UNSETTLED,  /* It may be rising still, but the run is too short to tell. */
	TREND_LEVELS_OFF, /* It rose, and then stopped or nearly so. */
	TREND_SAWTOOTH,   /* It rises and falls again and again. */
	TREND_SPIKE,      /* It rose and fell once, or is high only briefly. */
	TREND_SHRINKING,
	TREND_FLAT,
	TREND_COUNT,
} trend_verdict;

/* Returns the word that tables and JSON use for a verdict. */
const char *trend_verdict_name(trend_verdict verdict);

typedef struct {
	const double *seconds; /* Strictly rising, by steps of any lengths. */
	const double *bytes;
	size_t count;
	double resolution_bytes; /* A smaller change than this means nothing. */
	bool has_ended;          /* The process then ended, so a last fall is its shutdown. */
	/*
	 * How much work the whole process had done by each time, as the bytes that it had allocated
	 * or touched. NULL if that is not known, and then all time counts as work.
	 */
	const double *work_bytes;
	bool has_churn; /* It allocated much more than it kept, so work_bytes follows its load. */
	const double *cpu_seconds; /* The process's CPU time by each time, or NULL. */
	double variance;           /* The highest, if the sizes are estimated from samples. */
	/* It is code being loaded, which comes to an end however steadily it rises for a while. */
	bool is_loading;
} trend_series;

typedef struct {
	trend_verdict verdict;
	double bytes_per_second; /* For a leak, its latest steady rate, per second of work. */
	double gained_bytes;     /* How far above its lowest it ended, not counting shutdown. */
	double idle_seconds;     /* The time that was left out, if that is what revealed a leak. */
	double risen_bytes; /* If it is rising, the part of its gain that its rate accounts for. */
	double replaced_bytes; /* What it gained only in place of blocks from before an attach. */
} trend;

static inline bool trend_is_rising(trend found)
{
	return found.verdict == TREND_GROWING || found.verdict == TREND_UNSETTLED;
}

/* Returns how many moments these times make. */
size_t trend_count_moments(const double *seconds, size_t count);

/* Judges a series, which must have at least TREND_FEWEST_MOMENTS. */
trend trend_judge(const trend_series *series);
