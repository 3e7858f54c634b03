/* The dumps of a run by which growth is judged, and what the process was doing between them. */
#pragma once

#include "analysis/trend.h"
#include "run/run.h"

typedef struct {
	size_t *indexes; /* Of each dump that counts. */
	double *seconds; /* The process's age at each. */
	size_t count;
	bool has_ended; /* The last dump was taken at exit or exec, and does not count. */
	/* These are has_ended, and the members of the same names, of each row's trend_series. */
	bool has_shut_down, has_churn;
	double *work_bytes, *cpu_seconds;
	uint64_t page_size_bytes;
	size_t first_thinned; /* The first time after dmprof began to sample unasked, or 0. */
} growth_times;

void growth_times_clear(growth_times *times);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(growth_times, growth_times_clear)

/* Fills in times from those of the offered dumps that count. Their indexes rise, from first on. */
void growth_times_choose(growth_times *times, const run *files, size_t first, const size_t *offered,
			 size_t offered_count);

/*
 * Takes the end of a range of dumps of a process that has shut down, and moves it back to before
 * the live heap's last fall. Freed blocks would otherwise count as a gain of heap-free.
 */
size_t growth_times_skip_shutdown(const process_dump *const *dumps, size_t first, size_t end);

/*
 * Returns the time from which a rise up to the time last counts as late. It is before that, or 0.
 */
size_t growth_times_late(const growth_times *times, size_t last);

/* Fills in the work, if the run tells it. There must be at least one time. */
void growth_times_measure_work(growth_times *times, const run *files);

/* Returns the least change of a value that gets a verdict other than flat. */
double growth_times_resolution(const growth_times *times, value_id value);

/*
 * Judges a row that had these amounts of a value, and at most this variance and these lazily
 * freed bytes. The times must make TREND_FEWEST_MOMENTS.
 */
trend growth_times_judge(const growth_times *times, const double *amounts, double variance,
			 double lazy_free_bytes, bool is_loading, value_id value);

/* Judges the total of any process from the heads of its dumps. It is flat if they are too few. */
trend growth_times_judge_heads(const process *one, value_id value);
