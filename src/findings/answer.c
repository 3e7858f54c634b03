#include "findings/answer.h"

#include "base/duration.h"
#include "base/intern.h"
#include "findings/detector.h"
#include "findings/inquiry.h"
#include "findings/ranking.h"

/* Takes the place of the all-clear, and gives the weightiest reasons against it. */
static finding *add_doubts(const inquiry *work, scene *at, const answer *whole)
{
	ranking_merge(work->doubts, work->is_service);
	const finding *first = work->doubts->pdata[0];
	finding *found = scene_add(at, TOPIC_UNSEEN, first->bytes,
				   "A leak is neither shown nor ruled out in %s.",
				   duration_format(whole->seconds).text);
	found->process = first->process;
	found->function = first->function;
	found->source = first->source;
	for (size_t i = 0; i < MIN(work->doubts->len, MOST_OF_A_TOPIC); i++) {
		const finding *doubt = work->doubts->pdata[i];
		g_string_append_printf(found->text, " %s", doubt->text->str);
		for (size_t k = 0; k < doubt->next->len; k++)
			finding_advise(found, "%s", (char *)doubt->next->pdata[k]);
	}
	finding_advise(
		found,
		work->has_live_member
			? "To see whether memory goes on rising, run dmprof why again under load, with --for 600."
			: "To see whether memory goes on rising, let the program run for longer.");
	return found;
}

/* Says what was looked for in vain, and what a look of this length cannot show. */
static finding *add_calm(const inquiry *work, scene *at, const answer *whole)
{
	if (whole->highest_bytes == 0 && process_last_meta(work->made->process)->other_profiler)
		return scene_add(
			at, TOPIC_UNSEEN, 0,
			"This profile has no live memory, so it rules nothing out. It may have been written after the program had freed everything; take one while the memory is in use.");
	size_text time = duration_format(whole->seconds);
	finding *found =
		work->has_verdicts
			? scene_add(
				  at, TOPIC_HELD, whole->highest_bytes,
				  "No sign of a leak or of waste: nothing kept growing in %s. Files that were closed in /dev/shm or another tmpfs use memory too, and are not covered.",
				  time.text)
			: scene_add(
				  at, TOPIC_HELD, whole->highest_bytes,
				  "No sign of waste. The run is too short to tell whether anything grows.");
	found->covered_bytes = whole->highest_bytes;
	if (work->has_live_member)
		finding_advise(
			found,
			"A slow leak takes longer to show, and needs requests. If memory does rise over hours, run dmprof why again under load, with --for 600.");
	return found;
}

/* The conclusion goes before the caveats, which qualify it. */
static void add_conclusion(const inquiry *work, scene *at, const answer *whole)
{
	finding *found = (work->doubts->len ? add_doubts : add_calm)(work, at, whole);
	size_t place = 0;
	while (at->found->pdata[place] != found && !finding_is_caveat(at->found->pdata[place]))
		place++;
	g_ptr_array_insert(at->found, (int)place,
			   g_ptr_array_steal_index(at->found, at->found->len - 1));
}

/* A snapshot of a Go program needs no library to name its code. */
static bool are_snapshots_of_go(const choice *made)
{
	size_t count = 0;
	for (size_t i = 0; i < made->processes->len; i++) {
		const dump_meta *meta = process_last_meta(made->processes->pdata[i]);
		if (meta->coverage == COVERAGE_NONE && !meta->go.profile)
			return false;
		count += meta->coverage == COVERAGE_NONE;
	}
	return count > 0;
}

static void add_refusals(const GPtrArray *refusals, scene *at)
{
	if (!refusals || refusals->len == 0)
		return;
	g_autofree char *count = refusals->len > 1
					 ? g_strdup_printf("%u processes were", refusals->len)
					 : g_strdup("One process was");
	scene_add(
		at, TOPIC_UNSEEN, 0,
		"%s seen only in snapshots, which show the kinds of memory but not the code that allocates (%s).",
		count, (char *)refusals->pdata[0]);
}

static void conclude(inquiry *work, answer *whole)
{
	scene at = { .found = work->findings, .sort = FINDINGS_OF_COVERAGE };
	ranking_merge(work->findings, work->is_service);
	ranking_sort(work->findings, whole->highest_bytes);
	if (!are_snapshots_of_go(work->made))
		add_refusals(work->request->refusals, &at);
	bool has_alarm = false;
	for (size_t i = 0; i < work->findings->len; i++)
		has_alarm |= finding_is_alarm(work->findings->pdata[i]);
	if (!has_alarm)
		add_conclusion(work, &at, whole);
}

static double start_of(const timeline *line, const process *one)
{
	const dump_meta *first = &process_dump_at(one, 0)->meta;
	return timeline_clock(line, first) - first->age_seconds;
}

/* Returns the last image of the process that began first. Pids wrap around, so they cannot tell. */
static const process *find_root(const choice *made)
{
	const process *root = made->processes->pdata[0];
	for (size_t i = 1; i < made->processes->len; i++) {
		const process *one = made->processes->pdata[i];
		if (start_of(made->service->line, one) < start_of(made->service->line, root))
			root = one;
	}
	for (size_t i = 0; i < made->processes->len; i++) {
		const process *image = made->processes->pdata[i];
		if (image->pid == root->pid && root->status.ending == ENDING_EXEC)
			root = image;
	}
	return root;
}

static bool has_several_processes(const char *path)
{
	g_auto(process_list) list = { 0 };
	return g_file_test(path, G_FILE_TEST_IS_DIR) && process_list_folder(&list, path, NULL) &&
	       list.processes->len > 1;
}

answer *answer_find(const answer_request *request, GError **error)
{
	choice_request wanted = { request->process, .takes_all = true };
	if (!wanted.process && has_several_processes(request->path))
		wanted.process = SERVICE_LABEL;
	g_autoptr(run_profile) profile =
		request->open(request->data, &wanted, request->path, error);
	if (!profile)
		return NULL;
	const run *files = profile_run(profile);
	g_autoptr(answer) whole = g_new0(answer, 1);
	whole->findings = findings_new();
	g_autofree char *before = g_build_filename(request->path, ANSWER_BEFORE_FOLDER, NULL);
	g_autoptr(GPtrArray) doubts = findings_new();
	inquiry work = { request,
			 &files->choice,
			 files->choice.service != NULL,
			 g_file_test(before, G_FILE_TEST_IS_DIR),
			 .findings = whole->findings,
			 .doubts = doubts };
	if (!(work.is_service ? inquiry_read_service : inquiry_read_member)(&work, profile, error))
		return NULL;

	whole->label = intern((work.is_service ? find_root(work.made) : work.made->process)->label);
	whole->process_count = work.is_service ? process_count_pids(work.made->processes) : 1;
	whole->highest_bytes = (int64_t)dump_meta_footprint(&process_peak(work.made->process)->meta,
							    inquiry_value(&work));
	whole->seconds = run_age_seconds(files, &run_dump_at(files, files->dumps->len - 1)->meta) -
			 run_age_seconds(files, &run_dump_at(files, 0)->meta);
	work.is_service = whole->process_count > 1;
	conclude(&work, whole);
	return g_steal_pointer(&whole);
}

bool answer_has_snapshots(const char *path)
{
	g_autofree char *before = g_build_filename(path, ANSWER_BEFORE_FOLDER, NULL);
	g_autofree char *first_heap = g_build_filename(path, ANSWER_FIRST_HEAP_FOLDER, NULL);
	return g_file_test(before, G_FILE_TEST_IS_DIR) ||
	       g_file_test(first_heap, G_FILE_TEST_IS_DIR);
}

void answer_free(answer *found)
{
	g_ptr_array_unref(found->findings);
	g_free(found);
}
