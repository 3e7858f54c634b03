#include "analysis/growth_times.h"

#include <math.h>

/* The shortest end of a run in which a leak is looked for. */
#define LATE_SHARE (1.0 / 3)

enum {
	/* Residency moves by pages, and a row's share of them with what its neighbours do. */
	RESOLUTION_PAGES = 4,
	USUAL_PAGE_BYTES = 4096,
	RESOLUTION_ERRORS = 3,
	RESOLUTION_BLOCKS = 16,
	/* The kernel counts pages as lazily freed late, and misses some. This part may be wrong. */
	LAZY_FREE_RATIO = 20,
	/* A process has churn if it allocates this many times more than its memory grows. */
	CHURN_FACTOR = 3,
};

void growth_times_clear(growth_times *times)
{
	g_free(times->indexes);
	g_free(times->seconds);
	g_free(times->work_bytes);
	*times = (growth_times){ 0 };
}

/*
 * Takes the end of a range of dumps of a process that has shut down, and moves it back to before
 * the live heap's last fall. Freed blocks would otherwise count as a gain of heap-free.
 */
static size_t skip_shutdown(const run *files, size_t first, size_t end)
{
	if (end - first < 2 * TREND_FEWEST_MOMENTS)
		return end;
	const dump_meta *last = &run_dump_at(files, end - 1)->meta;
	double run_seconds = last->age_seconds - run_dump_at(files, first)->meta.age_seconds;
	size_t top = end - 1;
	for (size_t i = top; i-- > first + 2 * TREND_FEWEST_MOMENTS;) {
		const dump_meta *meta = &run_dump_at(files, i)->meta;
		uint64_t top_bytes = run_dump_at(files, top)->meta.heap_bytes;
		if (meta->heap_bytes < top_bytes ||
		    last->age_seconds - meta->age_seconds > SHUTDOWN_SHARE * run_seconds)
			break;
		if (meta->heap_bytes > top_bytes)
			top = i;
	}
	return last->heap_bytes < run_dump_at(files, top)->meta.heap_bytes / 10 * 9 ? top + 1 : end;
}

static bool has_shut_down(const run *files)
{
	const process_status *status = &files->choice.process->status;
	process_ending ending = status->lacks_last_dump ? ENDING_UNKNOWN : status->ending;
	return run_has_ended(files) || ending == ENDING_SIGNAL ||
	       (files->choice.service && ending == ENDING_EXIT);
}

/* Of the dumps from index first on, returns the end of those from before the process shut down. */
static size_t find_end(const run *files, size_t first)
{
	size_t end = files->dumps->len - run_has_ended(files);
	return has_shut_down(files) ? skip_shutdown(files, first, end) : end;
}

/*
 * Returns the timeline whose doubtful moments are to be skipped, or NULL. While workers start, such
 * moments would show as a dip and then a gain. They are kept if too few others would remain.
 */
static const timeline *find_filter(const run *files, size_t first, size_t end)
{
	const timeline *line = files->choice.service ? files->choice.service->line : NULL;
	size_t sure_count = 0;
	for (size_t i = first; line && i < end; i++)
		sure_count += !moment_is_in_doubt(timeline_moment(line, i));
	return sure_count >= 2 * TREND_FEWEST_MOMENTS ? line : NULL;
}

void growth_times_choose(growth_times *times, const run *files, size_t first, const size_t *offered,
			 size_t offered_count)
{
	*times = (growth_times){ .indexes = g_new(size_t, offered_count),
				 .seconds = g_new(double, offered_count),
				 .has_ended = run_has_ended(files),
				 .has_shut_down = has_shut_down(files) };
	size_t end = find_end(files, first);
	const timeline *filter = find_filter(files, first, end);
	for (size_t i = 0; i < offered_count && offered[i] < end; i++) {
		const dump_meta *meta = &run_dump_at(files, offered[i])->meta;
		double seconds = run_age_seconds(files, meta);
		if (times->count > 0 && !(seconds > times->seconds[times->count - 1]))
			continue;
		if (filter && moment_is_in_doubt(timeline_moment(filter, offered[i])))
			continue;
		times->indexes[times->count] = offered[i];
		times->seconds[times->count++] = seconds;
		times->page_size_bytes = meta->page_size_bytes;
	}
}

size_t growth_times_late(const growth_times *times)
{
	size_t last = times->count - 1, time = last - 1;
	double late_seconds =
		times->seconds[last] - LATE_SHARE * (times->seconds[last] - times->seconds[0]);
	while (time > 0 && times->seconds[time] > late_seconds)
		time--;
	return time;
}

/* Work is the bytes allocated or, where that is more, the bytes that became resident. */
void growth_times_measure_work(growth_times *times, const run *files)
{
	g_autoptr(GArray) allocated = run_load_allocated(files);
	if (allocated->len == 0)
		return;
	times->work_bytes = g_new0(double, times->count);
	double grown_bytes = 0;
	for (size_t time = 1; time < times->count; time++) {
		size_t before = times->indexes[time - 1], now = times->indexes[time];
		double blocks_bytes = (double)g_array_index(allocated, uint64_t, now) -
				      (double)g_array_index(allocated, uint64_t, before);
		double pages_bytes = (double)process_dump_footprint(run_dump_at(files, now)) -
				     (double)process_dump_footprint(run_dump_at(files, before));
		pages_bytes = MAX(pages_bytes, 0);
		grown_bytes += pages_bytes;
		times->work_bytes[time] =
			times->work_bytes[time - 1] + MAX(blocks_bytes, pages_bytes);
	}
	times->has_churn = times->work_bytes[times->count - 1] > CHURN_FACTOR * grown_bytes;
}

trend growth_times_judge(const growth_times *times, const double *amounts, double variance,
			 double lazy_free_bytes, value_id value)
{
	double page_bytes = (double)MAX(times->page_size_bytes, USUAL_PAGE_BYTES);
	double step = value_is_count(value) ? RESOLUTION_BLOCKS : RESOLUTION_PAGES * page_bytes;
	step = MAX(step, lazy_free_bytes / LAZY_FREE_RATIO);
	double resolution_bytes = MAX(step, RESOLUTION_ERRORS * sqrt(variance));
	return trend_judge(&(trend_series){ times->seconds, amounts, times->count, resolution_bytes,
					    times->has_shut_down, times->work_bytes,
					    times->has_churn });
}
