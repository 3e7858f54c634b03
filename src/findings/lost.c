/* What the scans for lost blocks found. */
#include "base/intern.h"
#include "findings/detector.h"
#include "ledger/holders.h"

static void detect_in_members(scene *at)
{
	const GPtrArray *members = at->files->choice.processes;
	for (size_t i = 0, count = 0; i < members->len && count < MOST_OF_A_TOPIC; i++) {
		const process *one = members->pdata[i];
		const process_dump *scan = choice_last_scan(one);
		if (!scan || !scan->meta.lost_bytes)
			continue;
		count++;
		finding *found = scene_add(at, TOPIC_LOST, (int64_t)scan->meta.lost_bytes,
					   "%s has lost %s, to which nothing points any more.",
					   one->label, size_words(scan->meta.lost_bytes).text);
		found->process = intern(one->label);
		found->covered_bytes = (int64_t)scan->meta.heap_bytes;
		finding_suggest(found, "leaks --by caller-source", scan);
	}
}

static void blame_lost(const scene *at, finding *found)
{
	run_profile *profile = at->ledger->profile;
	g_autoptr(dump) other =
		found->dump == at->dump ? NULL : profile_load_dump(profile, found->dump, NULL);
	if (!other && found->dump != at->dump)
		return;
	g_autoptr(memory_ledger) lost =
		holders_lost_ledger(profile, other ? other : at->ledger->dump);
	g_autoptr(group) sums = query_group(
		lost, &(query){ VALUE_VIRTUAL, BY_CODE, .callers = CALLERS_BY_FUNCTION });
	if (!group_row_count(sums))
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
	uint64_t lost_bytes = scan->meta.lost_bytes;
	finding *found = scene_add(
		at, lost_bytes ? TOPIC_LOST : TOPIC_HELD,
		(int64_t)(lost_bytes ?: scan->meta.heap_bytes),
		"The scan in dump %" G_GUINT64_FORMAT " found %s lost, among %s of blocks.",
		scan->number, lost_bytes ? size_words(lost_bytes).text : "nothing",
		size_words(scan->meta.heap_bytes).text);
	found->covered_bytes = (int64_t)scan->meta.heap_bytes;
	found->base = found->dump = index;
	found->evidence.by = NESTING(DIMENSION_HOLDER);
	finding_suggest(found,
			lost_bytes ? "leaks --by caller-source" : "summary --by holder,caller",
			scan);
	if (!lost_bytes)
		return;
	finding_show(found, DIMENSION_HOLDER, HOLDER_LOST, DIMENSION_CALLER);
	blame_lost(at, found);
}

void detect_lost(scene *at)
{
	(at->files->choice.service ? detect_in_members : detect_in_process)(at);
}
