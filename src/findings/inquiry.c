#include "findings/inquiry.h"

#include "base/intern.h"
#include "findings/detector.h"

#include <signal.h>

enum {
	/* Of a larger service, only the processes that hold or gained the most are read. */
	MOST_MEMBERS = 16,
	/* In choosing those, a byte that was gained counts as much as this many that are held. */
	GAIN_WEIGHT = 20,
	/*
	 * A snapshot from before the attach describes the old blocks while this much of them is
	 * left.
	 */
	LEFT_PERCENT = 90,
};

static bool has_ended(const process *one)
{
	return one->status.ending >= ENDING_EXIT && one->status.ending != ENDING_STOPPED;
}

/* Being detached from, or being told to stop, is no cause of anything. */
static bool has_ended_badly(const process *one)
{
	uint64_t number = one->status.signal_number;
	if (one->status.ending == ENDING_SIGNAL)
		return number != SIGINT && number != SIGTERM && number != SIGHUP &&
		       number != SIGQUIT && number != SIGPIPE;
	return one->status.ending == ENDING_KILLED || status_has_failed(&one->status);
}

static const process *find_process(const choice *made, const char *label)
{
	for (size_t i = 0; label && i < made->folder.processes->len; i++)
		if (g_str_equal(((process *)made->folder.processes->pdata[i])->label, label))
			return made->folder.processes->pdata[i];
	return NULL;
}

static bool has_attached(const choice *made)
{
	for (size_t i = 0; i < made->processes->len; i++)
		if (process_last_meta(made->processes->pdata[i])->is_attached)
			return true;
	return false;
}

/* Attaching once more would not reach a process that an attach has left to snapshots. */
static void advise_on_left_out(const inquiry *work, finding *found, const process *one)
{
	if (found->sort != FINDINGS_OF_COVERAGE || found->bytes == 0 || !work->is_service ||
	    process_last_meta(one)->go.profile ||
	    process_last_meta(one)->coverage != COVERAGE_NONE || !has_attached(work->made))
		return;
	g_string_printf(
		found->text,
		"Some processes, such as %s, were seen only in snapshots, which show the kinds of memory but not the code that allocates.",
		one->label);
	g_ptr_array_set_size(found->next, 0);
	finding_advise(found,
		       "To record every process, start the program with dmprof why -- COMMAND.");
}

typedef bool finding_filter(const inquiry *work, const finding *found, const process *one);

/*
 * Moves a profile's findings that pass to the answer, as those of a process unless it is NULL.
 * There is no table beside them here, so one that only gives a size gets the command that shows
 * more.
 */
static void take(inquiry *work, const run_profile *profile, GPtrArray *findings,
		 finding_filter *passes, const process *one)
{
	for (size_t i = 0; i < findings->len; i++) {
		finding *found = findings->pdata[i];
		if (!passes(work, found, one))
			continue;
		finding_locate(found, profile_run(profile));
		if (one && !found->process)
			found->process = intern(one->label);
		if (one && found->topic != TOPIC_LOST) {
			const dump_meta *last = process_last_meta(one);
			found->begin_seconds = last->time_seconds - last->age_seconds;
			found->end_seconds = has_ended(one) ? last->time_seconds : HUGE_VAL;
		}
		/* What has ended will gain no more, so its leak is not weighed by the hour. */
		if (one && has_ended(one) && found->bytes_per_second > 0)
			found->bytes_per_second =
				(double)found->bytes * LEAK_FORESIGHT / FORESIGHT_SECONDS;
		if (found->topic == TOPIC_LARGEST && found->next->len == 0)
			scene_suggest(&(scene){ .files = profile_run(profile) }, found,
				      found->function ? "summary --by caller-source,function"
						      : "summary",
				      found->dump);
		if (one)
			advise_on_left_out(work, found, one);
		g_ptr_array_add(found->sort == FINDINGS_OF_DOUBTS ? work->doubts : work->findings,
				g_ptr_array_steal_index(findings, i--));
	}
	g_ptr_array_unref(findings);
}

/* Only the sum of a service's processes can tell these, since they are about shared pages. */
static bool is_of_service(const finding *found)
{
	return found->topic == TOPIC_COPIED ||
	       (found->topic == TOPIC_LARGEST && found->sort == FINDINGS_OF_PLACES);
}

static bool passes_for_member(const inquiry *work, const finding *found, const process *one)
{
	if (found->topic == TOPIC_ENDED)
		return g_strcmp0(found->process, one->label) == 0 && has_ended_badly(one);
	/* The others are read in their turn. */
	if (found->process && !g_str_equal(found->process, one->label))
		return false;
	/* The answer makes no claim that nothing is lost, and so needs none of its limits. */
	if (found->sort == FINDINGS_OF_SCANS && found->topic != TOPIC_LOST && !found->holder)
		return false;
	/*
	 * The findings from before say what the old blocks are, and a refusal what snapshots lack.
	 */
	const query_filter *where = &found->evidence.where;
	if (work->knows_old_blocks && found->topic == TOPIC_HELD && where->count &&
	    where->all[0].name == intern(kind_name(KIND_HEAP_OTHER)))
		return false;
	if (work->knows_holders && found->topic == TOPIC_HELD && !found->holder && !found->type)
		return false;
	bool has_refusals = work->request->refusals && work->request->refusals->len > 0;
	if (found->sort == FINDINGS_OF_COVERAGE && found->bytes > 0 &&
	    (process_last_meta(one)->is_attached
		     ? work->has_before
		     : has_refusals && process_last_meta(one)->coverage == COVERAGE_NONE))
		return false;
	/* What a process held when it died need not be in the service's sum at its peak. */
	if (found->topic == TOPIC_LARGEST && found->function && has_ended_badly(one))
		return true;
	return !work->is_service || (!is_of_service(found) && found->sort != FINDINGS_OF_RUN);
}

static bool passes_for_service(const inquiry *work, const finding *found,
			       const process *one G_GNUC_UNUSED)
{
	const process *about = find_process(work->made, found->process);
	if (found->topic == TOPIC_ENDED)
		return about && !about->dumps->len && has_ended_badly(about);
	return is_of_service(found) || found->topic == TOPIC_GROWS ||
	       (found->sort == FINDINGS_OF_RUN && found->bytes == 0);
}

/* Only a snapshot tells old blocks from the free space between them, and knows of an old peak. */
static bool passes_from_before(const inquiry *work, const finding *found,
			       const process *one G_GNUC_UNUSED)
{
	if (found->topic == TOPIC_FRAGMENTED || found->topic == TOPIC_HELD)
		return work->knows_old_blocks &&
		       !(found->topic == TOPIC_HELD && work->knows_holders);
	return found->sort == FINDINGS_OF_OTHER_DUMPS;
}

/*
 * A graph of Python's objects has said all that there is to say of old blocks, even if no holder
 * stands out.
 */
static bool has_objects(const memory_ledger *ledger)
{
	for (size_t i = 0; ledger->dump->meta.graph != GRAPH_PARTIAL && i < ledger->entries->len;
	     i++)
		if (ledger_entry_at(ledger, i)->details->traits.language == LANGUAGE_PYTHON)
			return true;
	return false;
}

value_id inquiry_value(const inquiry *work)
{
	return work->is_service && work->made->service->line->has_sharing ? VALUE_PROPORTIONAL
									  : VALUE_RESIDENT;
}

/* Returns the snapshot of a process in a subfolder of the run, or NULL. */
static run_profile *open_earlier(const inquiry *work, const process *one, const char *folder)
{
	const answer_request *request = work->request;
	g_autofree char *path = g_build_filename(request->path, folder, NULL);
	if (!g_file_test(path, G_FILE_TEST_IS_DIR))
		return NULL;
	choice_request wanted = { work->made->folder.processes->len > 1 ? one->label : NULL,
				  .value = inquiry_value(work) };
	return request->open(request->data, &wanted, path, NULL);
}

static int64_t old_block_bytes(const memory_ledger *ledger)
{
	return ledger_amount(ledger, VALUE_RESIDENT, KINDS(KIND_HEAP_OTHER));
}

static void take_before(inquiry *work, const memory_ledger *ledger, const process *one)
{
	size_t first = work->findings->len;
	take(work, ledger->profile,
	     findings_collect(ledger, NULL, FINDINGS_OF_PLACES | FINDINGS_OF_OTHER_DUMPS),
	     passes_from_before, one);
	for (size_t i = first; i < work->findings->len; i++) {
		finding *found = work->findings->pdata[i];
		found->location.process = NULL;
		if (found->topic == TOPIC_HELD)
			g_ptr_array_set_size(found->next, 0);
		finding_advise(
			found,
			"That memory is from before dmprof attached. To see which code allocates it, start the program with dmprof why -- COMMAND.");
	}
}

/* Returns the index of the run's last dump if that has a heap graph, or else the chosen one. */
static size_t last_graph(const run *files)
{
	size_t last = files->dumps->len - 1;
	return files->choice.is_peak && run_dump_at(files, last)->meta.graph ? last : files->chosen;
}

/* A process is judged as it was last, before any shutdown; or at its peak, if it was brief. */
bool inquiry_read_member(inquiry *work, run_profile *profile, GError **error)
{
	const run *files = profile_run(profile);
	const process *one = files->choice.process;
	g_autoptr(time_series) sums = findings_series_new(files, VALUE_RESIDENT);
	g_autoptr(memory_ledger) last = NULL;
	g_autoptr(GError) failure = NULL;
	g_autoptr(GArray) indexes =
		growth_read(profile, 0, NULL, &sums, 1, &last, work->request->progress, &failure);
	g_autoptr(growth) trends = indexes ? findings_judge(sums, files, indexes) : NULL;
	g_autoptr(memory_ledger) ledger =
		profile_ledger(profile, trends ? last->dump_index : last_graph(files),
			       inquiry_value(work), NULL, error);
	if (!ledger)
		return false;
	work->has_verdicts |= trends && trends->has_verdicts;
	work->has_live_member |= !has_ended(one) && !process_last_meta(one)->other_profiler &&
				 !process_last_meta(one)->core;
	g_autoptr(run_profile) before = process_last_meta(one)->is_attached
						? open_earlier(work, one, ANSWER_BEFORE_FOLDER)
						: NULL;
	g_autoptr(memory_ledger) old = before ? profile_chosen_ledger(before, NULL, NULL) : NULL;
	work->knows_old_blocks =
		old && old_block_bytes(ledger) >= old_block_bytes(old) / 100 * LEFT_PERCENT;
	unsigned sorts = (FINDINGS_ALL & ~FINDINGS_OF_TOTALS) | FINDINGS_OF_DOUBTS;
	g_autoptr(run_profile) first = open_earlier(work, one, ANSWER_FIRST_HEAP_FOLDER);
	g_autoptr(memory_ledger) base = first ? profile_chosen_ledger(first, NULL, NULL) : NULL;
	GPtrArray *found = findings_collect_since(base && base->dump->meta.graph ? base : NULL,
						  ledger, trends, sorts);
	work->knows_holders = base && has_objects(base);
	for (size_t i = 0; i < found->len; i++)
		work->knows_holders |= ((const finding *)found->pdata[i])->holder != NULL;
	take(work, profile, found, passes_for_member, one);
	if (old)
		take_before(work, old, one);
	return true;
}

static double interest_of(const process *one)
{
	double first_bytes = (double)process_dump_footprint(process_dump_at(one, 0));
	double highest_bytes = (double)one->highest_footprint_bytes;
	return has_ended_badly(one) ? HUGE_VAL
				    : highest_bytes + GAIN_WEIGHT * (highest_bytes - first_bytes);
}

static int compare_interest(const void *a, const void *b)
{
	double left = interest_of(*(process *const *)a), right = interest_of(*(process *const *)b);
	return (left < right) - (left > right);
}

static bool read_members(inquiry *work, GError **error)
{
	const answer_request *request = work->request;
	g_autoptr(GPtrArray) sorted = g_ptr_array_new();
	g_ptr_array_extend(sorted, work->made->processes, NULL, NULL);
	g_ptr_array_sort(sorted, compare_interest);
	for (size_t i = 0; i < MIN(sorted->len, MOST_MEMBERS); i++) {
		choice_request wanted = { .process = ((process *)sorted->pdata[i])->label };
		g_autoptr(run_profile) profile =
			request->open(request->data, &wanted, request->path, error);
		if (!profile || !inquiry_read_member(work, profile, error))
			return false;
	}
	return true;
}

/* Gives a finding about a service's sum the process that holds most of it, if one does. */
static void find_holder(finding *found, const memory_ledger *ledger)
{
	query asked = found->evidence;
	asked.by = NESTING(DIMENSION_PROCESS);
	g_autoptr(group) sums = query_group(ledger, &asked);
	if (!found->process && asked.where.count && group_row_count(sums) &&
	    group_row(sums, 0)->amount > sums->amount / 4 * 3)
		found->process = group_row(sums, 0)->name;
}

bool inquiry_read_service(inquiry *work, run_profile *profile, GError **error)
{
	g_autoptr(memory_ledger) ledger = profile_ledger(profile, profile_run(profile)->chosen,
							 inquiry_value(work), NULL, error);
	if (!ledger)
		return false;
	take(work, profile, findings_collect(ledger, NULL, FINDINGS_OF_RUN | FINDINGS_OF_PLACES),
	     passes_for_service, NULL);
	for (size_t i = 0; i < work->findings->len; i++)
		find_holder(work->findings->pdata[i], ledger);
	return read_members(work, error);
}
