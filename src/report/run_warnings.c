#include "report/run_warnings.h"

#include "base/duration.h"
#include "run/recordings.h"

enum {
	/* A peak dump with less than this share of the highest RSS has missed the peak. */
	PEAK_PERCENT = 90,
	/* So many other processes get a paragraph each, and the rest are counted. */
	OTHER_PROCESS_LIMIT = 3,
};

static char *describe_ending(const run *files)
{
	const process *found = files->choice.process;
	const process_dump *last = run_dump_at(files, files->dumps->len - 1);
	size_text age = duration_format(run_age_seconds(files, &last->meta));
	g_autofree char *ending = status_describe(&found->status);
	switch (found->status.ending) {
	case ENDING_SIGNAL:
		return g_strdup_printf("%s %s. Its last dump is number %" G_GUINT64_FORMAT
				       ", from %s in.",
				       found->label, ending, last->number, age.text);
	case ENDING_KILLED:
		if (found->status.oom != OOM_NO)
			return g_strdup_printf(
				"%s %s, at its cgroup's limit of %s. Whatever it allocated after the dump at %s is missing.",
				found->label, ending,
				size_format(
					(int64_t)MIN(found->status.cgroup_limit_bytes, INT64_MAX))
					.text,
				age.text);
		return g_strdup_printf(
			"%s %s, as by SIGKILL or the OOM killer, and could not take a last dump. "
			"Whatever it allocated after the dump at %s is missing. "
			"An exit by a raw system call, as in Go, looks the same.",
			found->label, ending, age.text);
	case ENDING_STOPPED:
		return g_strdup_printf(
			"%s %s. Whatever it allocated after the dump at %s is missing.",
			found->label, ending, age.text);
	default:
		return NULL;
	}
}

static char *describe_missed_peak(const process *found)
{
	uint64_t highest_bytes = found->status.highest_rss_bytes;
	uint64_t peak_bytes = process_dump_footprint(process_peak(found));
	if (peak_bytes >= highest_bytes / 100 * PEAK_PERCENT)
		return NULL;
	return g_strdup_printf(
		"The peak dump of %s holds %s, only %d%% of its highest RSS of %s. No dump "
		"shows who held the rest; a shorter --interval may catch it.",
		found->label, size_format((int64_t)peak_bytes).text,
		(int)(100 * (double)peak_bytes / (double)highest_bytes),
		size_format((int64_t)highest_bytes).text);
}

static char *describe_other(const process *other, bool is_service)
{
	const process_status *status = &other->status;
	if (other->status_damage)
		return g_strdup_printf("How %s ended is unknown: %s.", other->label,
				       other->status_damage->message);
	if (status->ending != ENDING_KILLED && status->ending != ENDING_STOPPED)
		return NULL;
	g_autofree char *ending = status_describe(status);
	GString *text = g_string_new(NULL);
	g_string_printf(text, "%s process, %s, %s and %s.", is_service ? "One" : "Another",
			other->label, ending,
			other->dumps->len ? "has no last dump" : "has no dump at all");
	if (status->highest_rss_bytes)
		g_string_append_printf(text, " Its RSS had reached %s.",
				       size_format((int64_t)status->highest_rss_bytes).text);
	return g_string_free(text, FALSE);
}

static int compare_highest_rss(const void *a, const void *b)
{
	uint64_t left = (*(process *const *)a)->status.highest_rss_bytes;
	uint64_t right = (*(process *const *)b)->status.highest_rss_bytes;
	return (left < right) - (left > right);
}

static void add_others(GPtrArray *warnings, const choice *made)
{
	g_autoptr(GPtrArray) sorted = g_ptr_array_new();
	g_ptr_array_extend(sorted, made->folder.processes, NULL, NULL);
	g_ptr_array_sort(sorted, compare_highest_rss);
	unsigned count = 0;
	for (size_t i = 0; i < sorted->len; i++) {
		g_autofree char *text = sorted->pdata[i] == made->process
						? NULL
						: describe_other(sorted->pdata[i], made->service);
		if (text && ++count <= OTHER_PROCESS_LIMIT)
			g_ptr_array_add(warnings, g_steal_pointer(&text));
	}
	if (count > OTHER_PROCESS_LIMIT)
		g_ptr_array_add(
			warnings,
			g_strdup_printf(
				"In all, %u other processes are incomplete; dmprof summary lists them.",
				count));
	for (size_t i = 0; i < made->folder.unreadable->len; i++)
		g_ptr_array_add(
			warnings,
			g_strdup_printf(
				"Processes that ran as another user are missing, because their folder "
				"cannot be read (%s). Run dmprof as that user or as root.",
				(char *)made->folder.unreadable->pdata[i]));
	const GPtrArray *left_out = made->folder.left_out;
	if (left_out->len == 1)
		g_ptr_array_add(warnings,
				g_strdup_printf("A dump is left out until it is whole (%s).",
						(char *)left_out->pdata[0]));
	else if (left_out->len > 1)
		g_ptr_array_add(
			warnings,
			g_strdup_printf(
				"%u dumps are left out until they are whole (%s, and others).",
				left_out->len, (char *)left_out->pdata[0]));
}

static char *describe_newer_recording(const choice *made)
{
	const process *newer = recordings_find_newer(made);
	if (!newer)
		return NULL;
	return g_strdup_printf(
		"%s is from an older recording than the newest in this folder, which has %s. "
		"Choose with --process, or record into an empty folder.",
		made->process->label, newer->label);
}

static char *describe_doubt(const service *all, size_t index)
{
	const moment *when = timeline_moment(all->line, index);
	if (!moment_is_in_doubt(when))
		return NULL;
	return g_strdup_printf(
		"Some processes had no dump at this moment, and count with the smaller of their dumps before and after it. The total may have been up to %s higher; a shorter --interval narrows that.",
		size_format((int64_t)when->doubt_bytes).text);
}

/* Returns the process whose dumps missed the most, if that could move the service's peak. */
static const process *find_missed_peak(const service *all)
{
	const process *worst = NULL;
	uint64_t most_bytes = timeline_moment(all->line, all->whole->peak_index)->total_bytes /
			      100 * (100 - PEAK_PERCENT);
	for (size_t i = 0; i < all->line->members->len; i++) {
		const process *member = all->line->members->pdata[i];
		if (member->status.highest_rss_bytes >
		    member->highest_footprint_bytes + most_bytes) {
			most_bytes =
				member->status.highest_rss_bytes - member->highest_footprint_bytes;
			worst = member;
		}
	}
	return worst;
}

static void add_all(GPtrArray *warnings, char *const *texts, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (texts[i])
			g_ptr_array_add(warnings, texts[i]);
}

static void add_service(GPtrArray *warnings, const choice *made)
{
	const timeline *line = made->service->line;
	const process *missed = find_missed_peak(made->service);
	choice one = *made;
	one.process =
		line->members
			->pdata[moment_part_at(timeline_moment(line, made->dump_index), 0)->member];
	/* Only a recording's id tells it from a process that merely started later. */
	char *texts[] = { one.process->status.recording ? describe_newer_recording(&one) : NULL,
			  describe_doubt(made->service, made->dump_index),
			  missed ? describe_missed_peak(missed) : NULL };
	add_all(warnings, texts, G_N_ELEMENTS(texts));
}

static void add_process(GPtrArray *warnings, const run *files)
{
	char *texts[] = { describe_newer_recording(&files->choice), describe_ending(files),
			  describe_missed_peak(files->choice.process) };
	add_all(warnings, texts, G_N_ELEMENTS(texts));
}

GPtrArray *run_warnings(const run *files)
{
	GPtrArray *warnings = g_ptr_array_new_with_free_func(g_free);
	if (files->choice.service)
		add_service(warnings, &files->choice);
	else
		add_process(warnings, files);
	add_others(warnings, &files->choice);
	return warnings;
}
