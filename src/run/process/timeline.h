/*
 * Puts the dumps of several processes on one clock, as moments that each hold one dump of every
 * process that was alive then.
 *
 * Each round, in which the processes dumped together, is a moment. Between two rounds, the time of
 * one process's own dump is a moment if the total was higher then than in both. A process with no
 * dump at a moment counts with the smaller of its dumps before and after, and a page that dumps
 * from different times would both count is counted once. So a total may be too low, but a peak is
 * not invented.
 */
#pragma once

#include "run/process/process.h"

typedef struct {
	uint32_t member; /* An index into the timeline's members. */
	const process_dump *file;
	/* The part of its share of shared pages that another process's dump may count already. */
	uint64_t overlap_bytes;
} moment_part;

typedef struct {
	double clock_seconds;
	bool is_round;
	GArray *parts;        /* Of moment_part. */
	uint64_t total_bytes; /* Proportional if known, and without the profiler's memory. */
	uint64_t doubt_bytes; /* How much higher the neighbouring dumps would allow it to be. */
} moment;

typedef struct {
	GPtrArray *members; /* Of process, borrowed: those with a dump that dmprof wrote. */
	GArray *moments;    /* Of moment, in order. Empty if there is no member. */
	bool has_sharing;   /* Every dump has private and proportional bytes. */
	bool has_clock;     /* Times are on the monotonic clock, and otherwise Unix times. */
	double start_seconds;
} timeline;

/* Borrows the processes, whose heads must have been read. Damaged dumps are left out. */
timeline *timeline_new(const GPtrArray *processes);
void timeline_free(timeline *line);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(timeline, timeline_free)

static inline const moment *timeline_moment(const timeline *line, size_t index)
{
	return &g_array_index(line->moments, moment, index);
}

static inline const moment_part *moment_part_at(const moment *when, size_t index)
{
	return &g_array_index(when->parts, moment_part, index);
}

/* Returns a hash of what a moment is made of, which a later timeline of the same list repeats. */
uint64_t timeline_moment_key(const timeline *line, size_t index);

/* Tells whether a moment's total may be too low by more than a tenth. */
static inline bool moment_is_in_doubt(const moment *when)
{
	return when->doubt_bytes > when->total_bytes / 10;
}

/* Returns the time of a dump on the timeline's clock. */
static inline double timeline_clock(const timeline *line, const dump_meta *meta)
{
	return line->has_clock ? meta->clock_seconds : meta->time_seconds;
}

/* Adds a size to a sum over processes, which stops at DUMP_SUM_LIMIT. */
static inline void timeline_add(uint64_t *sum_bytes, uint64_t size_bytes)
{
	*sum_bytes = MIN(*sum_bytes + size_bytes, DUMP_SUM_LIMIT);
}
