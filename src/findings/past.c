/* What happened before the dump: a peak that has passed, and processes that have piled up. */
#include "base/duration.h"
#include "base/intern.h"
#include "findings/detector.h"

enum {
	/* A service has started too many if it started this many, in each third of the run. */
	LEAST_STARTED = 5,
	PARTS = 3,
};

static bool has_fallen(int64_t peak_bytes, int64_t now_bytes)
{
	return now_bytes < peak_bytes / 3 * 2 &&
	       peak_bytes - now_bytes >= notable_bytes(peak_bytes);
}

static void blame_peak(const scene *at, finding *found)
{
	g_autoptr(memory_ledger) peak =
		profile_ledger(at->ledger->profile, found->dump, at->value, NULL, NULL);
	if (!peak)
		return;
	query asked = { at->value, BY_CODE, .callers = CALLERS_BY_FUNCTION };
	g_autoptr(group) then = query_group(peak, &asked), fall = query_group(peak, &asked);
	g_autoptr(group) now = query_group(at->ledger, &asked);
	group_subtract(fall, now);
	const group *most = NULL;
	for (size_t i = 0; i < group_row_count(fall); i++)
		if (group_row(fall, i)->amount > (most ? most->amount : 0))
			most = group_row(fall, i);
	if (!most)
		return;
	most = group_find(then, most->name);
	g_string_append_printf(found->text, " At the peak, %s held %s.", name_largest_code(most),
			       size_format(most->amount).text);
	finding_blame(found, most);
	finding_show(found, DIMENSION_CALLER, most->name, DIMENSION_CALLER_SOURCE);
	finding_advise(found,
		       "A limit must allow for the peak; to lower it, work in smaller parts.");
}

void detect_past_peak(scene *at)
{
	if (at->files->choice.service || g_strcmp0(at->meta->reason, "exit") == 0)
		return;
	const process_dump *peak = process_peak(at->files->choice.process);
	int64_t peak_bytes = (int64_t)process_dump_footprint(peak);
	int64_t now_bytes = (int64_t)dump_meta_footprint(at->meta, VALUE_RESIDENT);
	unsigned index;
	if (has_fallen(peak_bytes, now_bytes) && g_ptr_array_find(at->files->dumps, peak, &index) &&
	    index < at->dump) {
		finding *found =
			scene_add(at, TOPIC_LARGEST, peak_bytes,
				  "RSS peaked at %s, %s in, and then fell to %s.",
				  size_format(peak_bytes).text,
				  duration_format(run_age_seconds(at->files, &peak->meta)).text,
				  size_format(now_bytes).text);
		found->base = found->dump = index;
		blame_peak(at, found);
		finding_suggest(found, "summary --by caller-source,function", peak);
		return;
	}
	int64_t earlier_bytes = (int64_t)MIN(at->meta->highest_rss_bytes, DUMP_SUM_LIMIT);
	if (has_fallen(earlier_bytes, peak_bytes))
		finding_advise(
			scene_add(at, TOPIC_LARGEST, earlier_bytes,
				  "RSS peaked at %s before dmprof looked, and has fallen to %s.",
				  size_format(earlier_bytes).text, size_format(now_bytes).text),
			"A limit must allow for that peak.");
}

/* Returns when a process began, on the timeline's clock, or 0 if it was there before the run. */
static double find_start(const timeline *line, const process *one)
{
	const dump_meta *first = &process_dump_at(one, 0)->meta;
	if (first->is_attached && !one->status.is_forked)
		return 0;
	double seconds = timeline_clock(line, first) - first->age_seconds;
	return seconds > timeline_moment(line, 0)->clock_seconds ? seconds : 0;
}

void detect_more_processes(scene *at)
{
	const timeline *line = at->files->choice.service ? at->files->choice.service->line : NULL;
	if (!line || at->dump == 0)
		return;
	const moment *now = timeline_moment(line, at->dump);
	double start_seconds = timeline_moment(line, 0)->clock_seconds;
	double span_seconds = now->clock_seconds - start_seconds;
	unsigned count = 0, parts_with_starts = 0, ended_count = 0;
	uint64_t size_bytes = 0;
	const process *newest = NULL;
	for (size_t i = 0; span_seconds > 0 && i < now->parts->len; i++) {
		const moment_part *part = moment_part_at(now, i);
		double seconds = find_start(line, line->members->pdata[part->member]);
		if (seconds == 0)
			continue;
		newest = line->members->pdata[part->member];
		count++;
		parts_with_starts |=
			1U << (int)MIN(PARTS * (seconds - start_seconds) / span_seconds, PARTS - 1);
		timeline_add(&size_bytes, dump_meta_footprint(&part->file->meta, at->value));
	}
	for (size_t i = 0; i < line->members->len; i++) {
		const process *one = line->members->pdata[i];
		const dump_meta *last = process_last_meta(one);
		ended_count +=
			one->status.ending != ENDING_EXEC &&
			timeline_clock(line, last) < now->clock_seconds - span_seconds / PARTS;
	}
	/* Workers that are replaced, and the steps of a build, come and go. */
	if (count < LEAST_STARTED + 2 * ended_count || parts_with_starts != (1U << PARTS) - 1 ||
	    !scene_is_notable(at, (int64_t)size_bytes))
		return;
	finding *found = scene_add(
		at, TOPIC_GROWS, (int64_t)size_bytes,
		"The number of processes keeps growing: %u, such as %s, were started in %s and have not ended. They hold %s.",
		count, newest->label, duration_format(span_seconds).text,
		size_words(size_bytes).text);
	found->bytes_per_second = (double)size_bytes / span_seconds;
	found->evidence.by = NESTING(DIMENSION_PROCESS);
	found->base = 0;
	finding_advise(found, "Find out what they wait for, or give their pool a bound.");
	scene_suggest(at, found, "summary --by process", at->dump);
}
