/* How a run's processes ended, and what the run lacks as a whole, whichever dump is shown. */
#include "base/duration.h"
#include "base/intern.h"
#include "findings/detector.h"
#include "run/process/recordings.h"

enum {
	/* A peak dump with less than this share of the highest RSS has missed the peak. */
	PEAK_PERCENT = 90,
};

/* Starts a sentence that goes on after "NAME died of SIGSEGV" or the like. */
static finding *add_ending(scene *at, const char *before, const process *one, const char *between)
{
	g_autofree char *ending = status_describe(&one->status);
	uint64_t highest_bytes = MAX(one->status.highest_rss_bytes, one->highest_footprint_bytes);
	finding *found = scene_add(at, TOPIC_ENDED, (int64_t)MIN(highest_bytes, INT64_MAX),
				   "%s%s%s %s", before, one->label, between, ending);
	found->process = intern(one->label);
	found->base = found->dump = at->files->dumps->len - 1;
	return found;
}

static bool is_incomplete(const process_status *status)
{
	return status->lacks_last_dump || status_has_failed(status);
}

/* Returns a sentence, after a space, for an ending of which there is no evidence; or else "". */
static const char *words_of_doubt(const process_status *status)
{
	if (status->ending == ENDING_UNSEEN)
		return " A Go program leaves no record of its own exit, and no recorded parent saw its status.";
	return status->ending == ENDING_KILLED && !status->has_wait_status && status->oom == OOM_NO
		       ? " How it ended is unknown, because no recorded parent saw its status."
		       : "";
}

static void detect_own_ending(scene *at)
{
	const process *one = at->files->choice.process;
	const process_status *status = &one->status;
	if (status->ending != ENDING_SIGNAL && !status->exit_status && !is_incomplete(status))
		return;
	const process_dump *last = run_dump_at(at->files, at->files->dumps->len - 1);
	size_text age = duration_format(run_age_seconds(at->files, &last->meta));
	GString *text = add_ending(at, "", one, "")->text;
	if (!is_incomplete(status)) {
		g_string_append_printf(
			text, ". Its last dump is number %" G_GUINT64_FORMAT ", from %s in.",
			last->number, age.text);
		return;
	}
	if (status->oom != OOM_NO)
		g_string_append_printf(text, ", at its cgroup's limit of %s",
				       size_words(status->cgroup_limit_bytes).text);
	else if (status->lacks_last_dump)
		g_string_append(text, ", and took no last dump");
	g_string_append_printf(text, ". Whatever it allocated after the dump at %s is missing.%s",
			       age.text, words_of_doubt(status));
}

static void add_other(scene *at, const process *other)
{
	if (other->status_damage) {
		scene_add(at, TOPIC_ENDED, 0, "How %s ended is unknown: %s.", other->label,
			  other->status_damage->message)
			->process = intern(other->label);
		return;
	}
	if (status_is_unrecorded(&other->status)) {
		g_string_append(add_ending(at, "", other, "")->text,
				". None of its memory is in this run.");
		return;
	}
	GString *text =
		add_ending(at, at->files->choice.service ? "One process, " : "Another process, ",
			   other, ",")
			->text;
	g_string_append(text,
			other->dumps->len ? " and has no last dump." : " and has no dump at all.");
	if (other->status.highest_rss_bytes)
		g_string_append_printf(text, " Its RSS had reached %s.",
				       size_words(other->status.highest_rss_bytes).text);
	g_string_append(text, words_of_doubt(&other->status));
}

static int compare_highest_rss(const void *a, const void *b)
{
	uint64_t left = (*(process *const *)a)->status.highest_rss_bytes;
	uint64_t right = (*(process *const *)b)->status.highest_rss_bytes;
	return (left < right) - (left > right);
}

void detect_ending(scene *at)
{
	const choice *made = &at->files->choice;
	if (!made->service)
		detect_own_ending(at);
	g_autoptr(GPtrArray) sorted = g_ptr_array_new();
	g_ptr_array_extend(sorted, made->folder.processes, NULL, NULL);
	g_ptr_array_sort(sorted, compare_highest_rss);
	unsigned count = 0;
	for (size_t i = 0; i < sorted->len; i++) {
		const process *other = sorted->pdata[i];
		if (other != made->process &&
		    (other->status_damage || is_incomplete(&other->status)) &&
		    ++count <= MOST_OF_A_TOPIC)
			add_other(at, other);
	}
	if (count > MOST_OF_A_TOPIC)
		scene_add(at, TOPIC_ENDED, 0,
			  "In all, %u other processes are incomplete; dmprof summary lists them.",
			  count);
}

/* They took a last dump, so the run lacks nothing. */
void detect_dead_members(scene *at)
{
	const choice *made = &at->files->choice;
	for (size_t i = 0, count = 0; made->service && i < made->processes->len; i++) {
		const process *one = made->processes->pdata[i];
		if (one->status.ending != ENDING_SIGNAL || one->status.lacks_last_dump ||
		    ++count > MOST_OF_A_TOPIC)
			continue;
		finding *found = add_ending(at, "", one, "");
		g_string_append_printf(found->text, ". Its RSS had reached %s.",
				       size_format(found->bytes).text);
	}
}

static void detect_missed_peak(scene *at, const process *one)
{
	uint64_t highest_bytes = one->status.highest_rss_bytes;
	uint64_t peak_bytes = process_dump_footprint(process_peak(one));
	if (peak_bytes >= highest_bytes / 100 * PEAK_PERCENT)
		return;
	finding *found = scene_add(
		at, TOPIC_UNSEEN, (int64_t)MIN(highest_bytes - peak_bytes, INT64_MAX),
		"The peak dump of %s holds %s, only %d%% of its highest RSS of %s. No dump shows who held the rest.",
		one->label, size_words(peak_bytes).text,
		(int)(100 * (double)peak_bytes / (double)highest_bytes),
		size_words(highest_bytes).text);
	found->process = intern(one->label);
	finding_advise(found, "To catch it, %s.", dump_meta_way_to_more(&process_peak(one)->meta));
}

static void detect_newer_recording(scene *at, const choice *made)
{
	const process *newer = recordings_find_newer(made);
	if (newer)
		finding_advise(
			scene_add(
				at, TOPIC_UNSEEN, 0,
				"%s is from an older recording than the newest in this folder, which has %s.",
				made->process->label, newer->label),
			"Choose with --process, or record into an empty folder.");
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

static void detect_service_gaps(scene *at, const service *all)
{
	const moment *when = timeline_moment(all->line, at->dump);
	const process *any = all->line->members->pdata[moment_part_at(when, 0)->member];
	if (moment_is_in_doubt(when))
		finding_advise(
			scene_add(
				at, TOPIC_UNSEEN, (int64_t)when->doubt_bytes,
				"Some processes had no dump at this moment, and count with the smaller of their dumps before and after it. The total may have been up to %s higher.",
				size_words(when->doubt_bytes).text),
			"To narrow that, %s.", dump_meta_way_to_more(&process_peak(any)->meta));
	const process *missed = find_missed_peak(all);
	if (missed)
		detect_missed_peak(at, missed);
}

void detect_gaps(scene *at)
{
	const choice *made = &at->files->choice;
	if (made->service) {
		detect_service_gaps(at, made->service);
	} else {
		detect_newer_recording(at, made);
		detect_missed_peak(at, made->process);
	}
	for (size_t i = 0; i < made->folder.unreadable->len; i++)
		finding_advise(
			scene_add(
				at, TOPIC_UNSEEN, 0,
				"Processes that ran as another user are missing, because their folder cannot be read (%s).",
				(char *)made->folder.unreadable->pdata[i]),
			"Run dmprof as that user or as root.");
	const GPtrArray *left_out = made->folder.left_out;
	if (left_out->len == 1)
		scene_add(at, TOPIC_UNSEEN, 0, "A dump is left out until it is whole (%s).",
			  (char *)left_out->pdata[0]);
	else if (left_out->len > 1)
		scene_add(at, TOPIC_UNSEEN, 0,
			  "%u dumps are left out until they are whole (%s, and others).",
			  left_out->len, (char *)left_out->pdata[0]);
}
