#include "analysis/growth_times.h"

/* The shortest end of a run in which a leak is looked for. */
#define LATE_SHARE (1.0 / 3)

enum {
	/* Residency moves by pages, and a row's share of them with what its neighbours do. */
	RESOLUTION_PAGES = 4,
	/* Tables of names, buffers and the like gain this much in any program. */
	RESOLUTION_BYTES = 64 << 10,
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
	g_free(times->cpu_seconds);
	*times = (growth_times){ 0 };
}

size_t growth_times_skip_shutdown(const process_dump *const *dumps, size_t first, size_t end)
{
	if (end - first < 2 * TREND_FEWEST_MOMENTS)
		return end;
	const dump_meta *last = &dumps[end - 1]->meta;
	double run_seconds = last->age_seconds - dumps[first]->meta.age_seconds;
	size_t top = end - 1;
	for (size_t i = top; i-- > first + 2 * TREND_FEWEST_MOMENTS;) {
		const dump_meta *meta = &dumps[i]->meta;
		uint64_t top_bytes = dumps[top]->meta.heap_bytes;
		if (meta->heap_bytes < top_bytes ||
		    last->age_seconds - meta->age_seconds > SHUTDOWN_SHARE * run_seconds)
			break;
		if (meta->heap_bytes > top_bytes)
			top = i;
	}
	return last->heap_bytes < dumps[top]->meta.heap_bytes / 10 * 9 ? top + 1 : end;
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
	return has_shut_down(files)
		       ? growth_times_skip_shutdown(
				 (const process_dump *const *)files->dumps->pdata, first, end)
		       : end;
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
		if (meta->sampled_since_seconds == 0)
			times->first_thinned = times->count + 1;
		times->indexes[times->count] = offered[i];
		times->seconds[times->count++] = seconds;
		times->page_size_bytes = meta->page_size_bytes;
	}
	if (times->first_thinned == times->count)
		times->first_thinned = 0;
}

size_t growth_times_late(const growth_times *times, size_t last)
{
	size_t time = last > 0 ? last - 1 : 0;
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
	times->cpu_seconds = g_new(double, times->count);
	for (size_t time = 0; time < times->count; time++)
		times->cpu_seconds[time] =
			run_dump_at(files, times->indexes[time])->meta.cpu_seconds;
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

double growth_times_resolution(const growth_times *times, value_id value)
{
	return value_is_count(value)
		       ? RESOLUTION_BLOCKS
		       : MAX(RESOLUTION_PAGES * (double)times->page_size_bytes, RESOLUTION_BYTES);
}

trend growth_times_judge(const growth_times *times, const double *amounts, double variance,
			 double lazy_free_bytes, bool is_loading, value_id value)
{
	double resolution_bytes =
		MAX(growth_times_resolution(times, value), lazy_free_bytes / LAZY_FREE_RATIO);
	return trend_judge(&(trend_series){
		times->seconds, amounts, times->count, resolution_bytes, times->has_shut_down,
		times->work_bytes, times->has_churn, times->cpu_seconds, variance, is_loading });
}

trend growth_times_judge_heads(const process *one, value_id value)
{
	g_auto(growth_times) times = { .seconds = g_new(double, one->dumps->len),
				       .has_shut_down = one->status.ending != ENDING_RUNNING };
	g_autofree double *amounts = g_new(double, one->dumps->len);
	double lazy_free_bytes = 0;
	for (size_t i = 0; i < one->dumps->len; i++) {
		const dump_meta *meta = &process_dump_at(one, i)->meta;
		if (meta->age_seconds <= (times.count ? times.seconds[times.count - 1] : 0))
			continue;
		lazy_free_bytes = MAX(lazy_free_bytes, (double)meta->pages.lazy_free_bytes);
		amounts[times.count] = MAX((double)dump_meta_footprint(meta, value) -
						   (double)meta->pages.lazy_free_bytes,
					   0);
		times.seconds[times.count++] = meta->age_seconds;
	}
	if (trend_count_moments(times.seconds, times.count) < TREND_FEWEST_MOMENTS)
		return (trend){ .verdict = TREND_FLAT };
	return growth_times_judge(&times, amounts, 0, lazy_free_bytes, false, value);
}
