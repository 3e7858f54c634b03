/* What the scans for lost blocks found, and what they could not judge. */
#include "analysis/leaks.h"
#include "base/intern.h"
#include "findings/holding.h"
#include "ledger/go_heap.h"
#include "ledger/holders.h"

static uint64_t lost_bytes_of(const process *one)
{
	return choice_last_scan(one) ? choice_last_scan(one)->meta.lost_bytes : 0;
}

static int compare_lost(const void *a, const void *b)
{
	uint64_t left = lost_bytes_of(*(process *const *)a);
	uint64_t right = lost_bytes_of(*(process *const *)b);
	return (left < right) - (left > right);
}

static void show_lost(finding *found)
{
	finding_show(found, DIMENSION_HOLDER, HOLDER_LOST, DIMENSION_CALLER);
	found->evidence.kinds = KINDS(KIND_HEAP);
	found->evidence.value = VALUE_RESIDENT;
}

/* Those of a service, or the others beside the process that is being read. */
static void detect_in_members(scene *at)
{
	const choice *made = &at->files->choice;
	g_autoptr(GPtrArray) members = g_ptr_array_new();
	g_ptr_array_extend(members, made->processes, NULL, NULL);
	g_ptr_array_remove(members, (void *)made->process);
	g_ptr_array_sort(members, compare_lost);
	for (size_t i = 0; i < MIN(members->len, MOST_OF_A_TOPIC); i++) {
		const process *one = members->pdata[i];
		const process_dump *scan = choice_last_scan(one);
		if (!lost_bytes_of(one))
			break;
		finding *found = scene_add(
			at, TOPIC_LOST, (int64_t)scan->meta.lost_bytes,
			made->service
				? "%s has lost %s, to which nothing points any more."
				: "Another process, %s, has lost %s, to which nothing points any more.",
			one->label, size_words(scan->meta.lost_bytes).text);
		found->process = intern(one->label);
		found->covered_bytes = (int64_t)MAX(scan->meta.heap_bytes, scan->meta.lost_bytes);
		show_lost(found);
		finding_locate_in(found, one, scan, scan);
		finding_suggest(found, "leaks --by caller-source", scan);
	}
}

static void detect_unjudged(scene *at, const memory_ledger *scan)
{
	g_autoptr(GArray) parts = unseen_by_scan(scan, CLAIM_NOTHING_LOST);
	if (parts->len == 0)
		return;
	g_autofree char *phrase = unseen_describe(parts);
	finding *found = scene_add(at, TOPIC_UNSEEN, unseen_sum(parts),
				   "The scan of %s cannot tell whether there is a leak among %s.",
				   profile_label(scan->profile), phrase);
	found->process = profile_label(scan->profile);
	found->base = found->dump = scan->dump_index;
	if (unseen_at(parts, 0)->heap)
		finding_explain_unhooked(found, &scan->dump->meta, unseen_at(parts, 0)->heap);
	finding_advise_on_unseen(found, scan->profile, unseen_at(parts, 0));
	if (unseen_at(parts, 0)->cause == UNSEEN_PYTHON)
		finding_suggest(found, "summary --by caller-source",
				run_dump_at(profile_run(scan->profile), scan->dump_index));
}

void findings_add_unjudged(GPtrArray *findings, const GPtrArray *ledgers)
{
	size_t limit = findings->len + MOST_OF_A_TOPIC;
	for (size_t i = 0; i < ledgers->len && findings->len < limit; i++)
		detect_unjudged(&(scene){ .found = findings, .sort = FINDINGS_OF_SCANS },
				ledgers->pdata[i]);
}

/* Destructors and interpreters free at exit what may have grown without bound until then. */
static void detect_freed_at_exit(scene *at, const process *one, const process_dump *scan)
{
	const process_dump *peak = process_peak(one);
	if (g_strcmp0(scan->meta.reason, "exit") != 0 || leaks_live_scan(one) ||
	    peak->meta.heap_bytes / 2 < scan->meta.heap_bytes)
		return;
	int64_t freed_bytes = (int64_t)(peak->meta.heap_bytes - scan->meta.heap_bytes);
	if (freed_bytes < notable_bytes((int64_t)process_dump_footprint(peak)))
		return;
	finding *found = scene_add(
		at, TOPIC_UNSEEN, freed_bytes,
		"%s of the blocks at the peak had been freed by the scan at exit. They were not lost, but the scan cannot show a container that grew until the program ended.",
		size_format(freed_bytes).text);
	finding_advise(found,
		       "To see what holds them, %suse dmprof ctl PID scan while the program runs.",
		       scan->meta.lacks_thread ? "record without --no-thread, and " : "");
	finding_suggest(found, "summary --by caller-source", peak);
}

static void detect_unscanned(scene *at, const GPtrArray *others)
{
	for (size_t i = 0, count = 0; i < others->len && count < MOST_OF_A_TOPIC; i++) {
		const process *other = others->pdata[i];
		if (choice_last_scan(other) || !leaks_needs_scan(other))
			continue;
		count++;
		finding *found =
			scene_add(at, TOPIC_UNSEEN, (int64_t)other->highest_footprint_bytes,
				  "Another process, %s, ", other->label);
		if (found->bytes)
			g_string_append_printf(found->text, "held up to %s and ",
					       size_words(other->highest_footprint_bytes).text);
		g_string_append(found->text, "has no scan for lost blocks.");
		found->process = intern(other->label);
	}
}

static void blame_lost(finding *found, const memory_ledger *scan)
{
	g_autoptr(memory_ledger) lost = holders_lost_ledger(scan->profile, scan->dump);
	g_autoptr(group) sums = query_group(
		lost, &(query){ VALUE_VIRTUAL, BY_CODE, .callers = CALLERS_BY_FUNCTION });
	if (!group_row_count(sums) ||
	    group_row(sums, 0)->name == dimension_bracketed_kind(KIND_HEAP))
		return;
	g_autoptr(GArray) places =
		blame_row(lost, (query){ .value = VALUE_VIRTUAL }, group_row(sums, 0));
	for (size_t i = 0; i < places->len; i++) {
		const blamed_code *place = &g_array_index(places, blamed_code, i);
		g_string_append_printf(found->text, " %s allocated %s of that.", place->name,
				       size_format(place->amount).text);
	}
	finding_place(found, &g_array_index(places, blamed_code, 0));
}

/* Returns whether a heap graph has types for most of the lost blocks. */
static bool name_lost_objects(finding *found, const memory_ledger *scan)
{
	if (!scan->dump->meta.graph)
		return false;
	g_autoptr(group) sums =
		query_group(scan, &(query){ VALUE_VIRTUAL, BY_HOLDING, .kinds = KINDS(KIND_HEAP) });
	const group *row = group_find(sums, intern(HOLDER_LOST));
	holding held = row ? holding_describe(scan, row) : (holding){ 0 };
	if (!held.cycle && (!held.type || held.largest_type == intern(TYPE_UNTYPED)))
		return false;
	g_autofree char *phrase = holding_phrase(&held);
	g_string_append_printf(found->text, " That is %s.", phrase);
	holding_explain(&held, found, false);
	return true;
}

/* ledger is the scan's, or NULL if that cannot be read. */
static void add_result(scene *at, size_t index, const memory_ledger *ledger)
{
	const choice *made = &at->files->choice;
	const process_dump *scan = run_dump_at(at->files, index);
	uint64_t lost_bytes = scan->meta.lost_bytes;
	/* The coverage says why nothing is known to be lost. */
	if (scan->meta.graph > GRAPH_WHOLE)
		return;
	finding *found =
		scene_add(at, lost_bytes ? TOPIC_LOST : TOPIC_HELD,
			  (int64_t)(lost_bytes ?: scan->meta.heap_bytes),
			  "The scan in dump %" G_GUINT64_FORMAT " found %s lost", scan->number,
			  lost_bytes ? size_words(lost_bytes).text : "nothing");
	/* Lost bytes are as requested, whether or not they were touched, and so is this sum. */
	if (ledger) {
		found->covered_bytes = ledger_amount(ledger, VALUE_VIRTUAL, KINDS(KIND_HEAP)) -
				       go_heap_charged(ledger, VALUE_VIRTUAL);
		g_string_append_printf(found->text, ", among %s of blocks",
				       size_words((uint64_t)found->covered_bytes).text);
	}
	g_string_append_c(found->text, '.');
	found->base = found->dump = index;
	found->evidence.by = NESTING(DIMENSION_HOLDER);
	if (lost_bytes) {
		if (!ledger || !name_lost_objects(found, ledger))
			finding_advise(
				found,
				"Nothing points to lost blocks any more, so free them where the last pointer is dropped.");
		show_lost(found);
		if (ledger)
			blame_lost(found, ledger);
		if (scan->meta.coverage == COVERAGE_EXACT)
			finding_suggest(found, "leaks --by caller-source", scan);
		else if (!found->function)
			finding_advise(
				found,
				"To see which code allocates them, start the program with dmprof why -- COMMAND.");
		if (found->type)
			finding_suggest(found, "summary --by holder,type", scan);
		return;
	}
	finding_suggest(found,
			scan->meta.coverage == COVERAGE_NONE ? "summary --by holder,type"
							     : "summary --by holder,caller",
			leaks_live_scan(made->process) ?: scan);
	if (process_count_pids(made->processes) > 1)
		g_string_append_printf(found->text, " That is of %s alone, one of %u processes.",
				       made->process->label, process_count_pids(made->processes));
}

/* A scanned dump other than the peak was asked for by the user. Otherwise the last scan counts. */
static void detect_in_process(scene *at)
{
	const process *one = at->files->choice.process;
	const process_dump *shown = run_dump_at(at->files, at->dump);
	const process_dump *scan = shown->meta.is_scanned && shown != process_peak(one)
					   ? shown
					   : choice_last_scan(one);
	const char *refusal = choice_later_refusal(one);
	if (refusal)
		scene_add(at, TOPIC_UNSEEN, 0, "The scan for lost blocks was not made, because %s.",
			  refusal);
	unsigned index;
	if (!g_ptr_array_find(at->files->dumps, scan, &index) ||
	    (refusal && !scan->meta.lost_bytes))
		return;
	g_autoptr(memory_ledger) other = scan == shown ? NULL
						       : profile_ledger(at->ledger->profile, index,
									VALUE_RESIDENT, NULL, NULL);
	const memory_ledger *ledger = scan == shown ? at->ledger : other;
	add_result(at, index, ledger);
	if (ledger)
		detect_unjudged(at, ledger);
	detect_freed_at_exit(at, one, scan);
	detect_unscanned(at, at->files->choice.processes);
	detect_unscanned(at, at->files->choice.without_dumps);
}

void detect_lost(scene *at)
{
	const choice *made = &at->files->choice;
	/* Another process's loss comes before this one's all-clear. */
	bool has_lost = !made->service && lost_bytes_of(made->process);
	if (!has_lost)
		detect_in_members(at);
	if (!made->service)
		detect_in_process(at);
	if (has_lost)
		detect_in_members(at);
}
