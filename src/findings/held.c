/* What a heap graph shows: who holds the most, and from two graphs whose share grows. */
#include "base/intern.h"
#include "findings/holding.h"
#include "ledger/holders.h"

enum {
	MOST_HOLDERS = 8,
	/* A gain that is this many times less than the largest is only dragged along by it. */
	SIDE_GAIN_RATIO = 10,
	LEAST_HOLDING_BYTES = 4 << 20,
	/* The libraries of a large application have nearly this much of strings. */
	LEAST_SCATTERED_BYTES = 24 << 20,
};

typedef struct {
	scene *at;
	const memory_ledger *graph, *base; /* The latter may be NULL. */
	group *sums;                       /* BY_HOLDING, in the scene's value. */
	int64_t total_bytes;
} graph_scene;

int64_t notable_holding_bytes(int64_t total_bytes)
{
	return MAX(LEAST_HOLDING_BYTES, notable_bytes(total_bytes) / 2);
}

static group *group_holdings(const memory_ledger *ledger, value_id value)
{
	return query_group(ledger,
			   &(query){ value, BY_HOLDING, KINDS(KIND_HEAP), .is_selective = true });
}

static const process_dump *file_of(const memory_ledger *ledger)
{
	return run_dump_at(profile_run(ledger->profile), ledger->dump_index);
}

void holding_suggest(const scene *at, finding *found, const char *words, const memory_ledger *graph)
{
	if (at->files->choice.service)
		scene_suggest(at, found, words, found->dump);
	else
		finding_suggest(found, words, file_of(graph));
}

static void show_holder(const graph_scene *work, finding *found, const holding *held)
{
	holding_explain(held, found, work->graph->dump->meta.is_collector_off);
	if (work->graph != work->at->base)
		found->base = found->dump = work->graph->dump_index;
	finding_show(found, DIMENSION_HOLDER, held->holder, DIMENSION_PATH);
	found->evidence.kinds = KINDS(KIND_HEAP);
}

static void describe_gain(const graph_scene *work, finding *found, const holding *gained)
{
	const group *whole = group_find(work->sums, gained->holder);
	if (whole && whole->amount / 2 > gained->amount)
		g_string_append_printf(found->text, " In all that holder has %s.",
				       size_format(whole->amount).text);
}

static bool passes_through(const memory_ledger *ledger, const ledger_entry *entry,
			   const finding *found)
{
	if (!found->function)
		return dimension_label(DIMENSION_CALLER, ledger, entry) ==
		       found->evidence.where.all[0].name;
	call_stack stack = profile_stack(ledger->profile, entry->bucket);
	for (uint32_t depth = 0; depth < stack.depth; depth++) {
		const symbol *address = call_stack_symbol(stack, depth);
		for (uint32_t i = 0; i < address->frame_count; i++)
			if (g_str_equal(address->frames[i].function, found->function))
				return true;
	}
	return false;
}

/* Tells whether the code that a finding names allocated most of a holder's recorded blocks. */
static bool has_filled(const memory_ledger *graph, const finding *found, const char *holder)
{
	uint64_t recorded_bytes = 0, matching_bytes = 0;
	for (size_t i = 0; i < graph->entries->len; i++) {
		const ledger_entry *entry = ledger_entry_at(graph, i);
		if (entry->kind != KIND_HEAP || entry->details->holder_word != holder ||
		    !ledger_entry_has_stack(entry))
			continue;
		recorded_bytes += entry->virtual_bytes;
		matching_bytes += passes_through(graph, entry, found) ? entry->virtual_bytes : 0;
	}
	return matching_bytes > recorded_bytes / 2;
}

static bool is_rise_of_code(const finding *found)
{
	const query_filter *where = &found->evidence.where;
	return found->topic == TOPIC_GROWS && where->count && where->all[0].by == DIMENSION_CALLER;
}

/* With no stacks, the heap rises as one row that is named after its kind. */
static bool is_rise_of_heap(const finding *found)
{
	const char *name = is_rise_of_code(found) ? found->evidence.where.all[0].name : NULL;
	return name == dimension_bracketed_kind(KIND_HEAP_OTHER) ||
	       name == dimension_bracketed_kind(KIND_HEAP);
}

/* Returns the finding about the code that fills a holder, whose size is the nearest; or NULL. */
static finding *find_filler(const graph_scene *work, const holding *gained)
{
	finding *best = NULL;
	for (size_t i = 0; i < work->at->found->len; i++) {
		finding *found = work->at->found->pdata[i];
		if (!is_rise_of_code(found) || is_rise_of_heap(found) ||
		    (best &&
		     ABS(best->bytes - gained->amount) <= ABS(found->bytes - gained->amount)))
			continue;
		if (has_filled(work->graph, found, gained->holder))
			best = found;
	}
	return best;
}

/* The code's finding keeps its evidence and its commands, but its general advice gives way. */
static void join_to_code(const graph_scene *work, finding *found, const holding *gained)
{
	if (gained->runtime) {
		found->holder = gained->holder;
		return;
	}
	g_autofree char *phrase = holding_phrase(gained);
	g_string_append_printf(found->text, " That is %s.", phrase);
	if (found->bytes_per_second > 0 &&
	    (gained->type || g_str_equal(gained->holder, HOLDER_LOST)) && found->next->len &&
	    !finding_is_command(found->next->pdata[0]))
		g_ptr_array_remove_index(found->next, 0);
	holding_explain(gained, found, work->graph->dump->meta.is_collector_off);
	describe_gain(work, found, gained);
}

/* rise is a finding that the heap as a whole keeps growing, or NULL. */
static void add_gain(const graph_scene *work, const holding *gained, const finding *rise)
{
	double seconds = work->graph->dump->meta.time_seconds - work->base->dump->meta.time_seconds;
	bool is_steady = rise && rise->bytes_per_second > 0 && seconds > 0;
	g_autofree char *phrase = holding_phrase(gained);
	finding *found = scene_add(work->at, TOPIC_GROWS, gained->amount, "The heap %s %s of %s.",
				   is_steady ? "keeps growing, and has gained" : "gained",
				   size_format(gained->amount).text, phrase);
	found->bytes_per_second = is_steady ? (double)gained->amount / seconds : 0;
	show_holder(work, found, gained);
	found->evidence.value = VALUE_RESIDENT;
	if (work->base->profile == work->graph->profile)
		found->base = work->base->dump_index;
	describe_gain(work, found, gained);
	finding_suggest_diff(found, "diff --by path,type", file_of(work->base),
			     file_of(work->graph));
}

/*
 * Two graphs cannot tell a leak from requests in flight. So where there are trends, a gain counts
 * only beside a finding that memory grows; and where there are none, only if it is notable.
 */
static void detect_gains(const graph_scene *work)
{
	scene *at = work->at;
	bool has_trends = at->trends && at->trends->has_verdicts;
	const finding *rise = NULL, *heap_rise = NULL;
	for (size_t i = 0; i < at->found->len; i++) {
		const finding *found = at->found->pdata[i];
		rise = rise ?: is_rise_of_code(found) ? found : NULL;
		heap_rise = is_rise_of_heap(found) ? found : heap_rise;
	}
	if (!work->base || (has_trends && !rise))
		return;
	g_autoptr(group) gains = group_holdings(work->graph, VALUE_RESIDENT);
	g_autoptr(group) before = group_holdings(work->base, VALUE_RESIDENT);
	group_subtract(gains, before);
	int64_t least_bytes =
		has_trends ? LEAST_LEAK_BYTES : notable_holding_bytes(work->total_bytes);
	int64_t explained_bytes = 0;
	for (size_t i = 0, count = 0; i < group_row_count(gains) && count < MOST_HOLDERS; i++) {
		const group *row = group_row(gains, i);
		if (row->amount < least_bytes || row->name == dimension_bracketed_kind(KIND_HEAP))
			continue;
		count++;
		least_bytes = MAX(least_bytes, row->amount / SIDE_GAIN_RATIO);
		holding gained = holding_describe(work->graph, row);
		finding *code = find_filler(work, &gained);
		if (code && !code->holder) {
			join_to_code(work, code, &gained);
			continue;
		}
		/* A collector that is on will take those, and the scan reports what is lost. */
		if ((g_str_equal(row->name, HOLDER_UNREACHABLE) &&
		     !work->graph->dump->meta.is_collector_off) ||
		    (has_trends && !code && !heap_rise && row->amount < rise->bytes / 2))
			continue;
		add_gain(work, &gained, code ?: heap_rise ?: rise);
		explained_bytes += code ? 0 : row->amount;
	}
	if (heap_rise && explained_bytes > heap_rise->bytes / 2)
		g_ptr_array_remove(at->found, (void *)heap_rise);
}

static bool is_named_already(const scene *at, const char *holder)
{
	for (size_t i = 0; i < at->found->len; i++)
		if (((const finding *)at->found->pdata[i])->holder == holder)
			return true;
	return false;
}

static void detect_largest_holders(const graph_scene *work, unsigned sorts)
{
	scene *at = work->at;
	for (size_t i = 0; i < MIN(group_row_count(work->sums), MOST_HOLDERS); i++) {
		const group *row = group_row(work->sums, i);
		bool is_garbage = g_str_equal(row->name, HOLDER_UNREACHABLE);
		at->sort = is_garbage ? FINDINGS_OF_SCANS : FINDINGS_OF_PLACES;
		if (!(sorts & at->sort) || row->amount < notable_holding_bytes(work->total_bytes) ||
		    g_str_equal(row->name, HOLDER_LOST) ||
		    row->name == dimension_bracketed_kind(KIND_HEAP) ||
		    is_named_already(at, row->name))
			continue;
		holding held = holding_describe(work->graph, row);
		g_autofree char *phrase = holding_phrase(&held);
		finding *found = scene_add(
			at,
			is_garbage && work->graph->dump->meta.is_collector_off ? TOPIC_WASTE
									       : TOPIC_HELD,
			row->amount, "%s (%d%%) of %s.", size_format(row->amount).text,
			scene_percent(&(scene){ .total_bytes = work->total_bytes }, row->amount),
			phrase);
		show_holder(work, found, &held);
		holding_suggest(at, found, "summary --by path,type", work->graph);
	}
}

/*
 * Objects of one type may fill the heap though no holder has many, as with a module for each user.
 */
static void detect_scattered(const graph_scene *work)
{
	scene *at = work->at;
	g_autoptr(group) types = query_group(
		work->graph, &(query){ at->value, NESTING(DIMENSION_TYPE, DIMENSION_HOLDER),
				       KINDS(KIND_HEAP), .is_selective = true });
	for (size_t i = 0; i < MIN(group_row_count(types), MOST_OF_A_TOPIC); i++) {
		const group *type = group_row(types, i);
		int64_t size_bytes = 0, holder_count = 0;
		for (size_t k = 0; type->name[0] != '[' && k < group_row_count(type); k++) {
			const group *holder = group_row(type, k);
			if (is_named_already(at, holder->name) ||
			    holder->amount >= notable_holding_bytes(work->total_bytes))
				continue;
			size_bytes += holder->amount;
			holder_count++;
		}
		if (size_bytes < MAX(LEAST_SCATTERED_BYTES, notable_bytes(work->total_bytes)))
			continue;
		at->sort = FINDINGS_OF_PLACES;
		finding *found = scene_add(
			at, TOPIC_HELD, size_bytes,
			"%s of %s objects are spread over %s holders, none of them large.",
			size_format(size_bytes).text, name_briefly(type->name),
			size_format_count(holder_count, false).text);
		found->type = type->name;
		found->base = found->dump = work->graph->dump_index;
		finding_show(found, DIMENSION_TYPE, type->name, DIMENSION_HOLDER);
		found->evidence.kinds = KINDS(KIND_HEAP);
		scene_suggest(at, found, "summary --by type,holder", found->dump);
	}
}

static memory_ledger *load_graph(const scene *at, size_t index)
{
	return profile_ledger(at->ledger->profile, index, at->value, NULL, NULL);
}

void detect_holders(scene *at)
{
	if (!at->ledger)
		return;
	size_t count = at->files->dumps->len, first = count, last = count;
	for (size_t i = 0; i < count; i++)
		if (run_dump_at(at->files, i)->meta.graph) {
			first = MIN(first, i);
			last = at->meta->graph ? at->dump : i;
		}
	unsigned sorts = at->sort;
	g_autoptr(memory_ledger) other =
		last == at->dump || last == count ? NULL : load_graph(at, last);
	g_autoptr(memory_ledger) earlier = !at->base && first < last ? load_graph(at, first) : NULL;
	graph_scene work = { at, last == at->dump ? at->ledger : other,
			     .base = at->base ?: earlier };
	/* The process may have ended before a second graph was taken. */
	work.graph = work.graph ?: g_steal_pointer(&work.base);
	if (!work.graph)
		return;
	g_autoptr(group) sums = work.sums = group_holdings(work.graph, at->value);
	work.total_bytes = ledger_amount(work.graph, at->value, KINDS_PROGRAM);
	at->sort = at->trends && at->trends->has_verdicts ? FINDINGS_OF_TRENDS : FINDINGS_OF_PLACES;
	if (sorts & at->sort && !at->files->choice.service)
		detect_gains(&work);
	detect_largest_holders(&work, sorts);
	if (sorts & FINDINGS_OF_PLACES && work.graph->profile == at->ledger->profile)
		detect_scattered(&work);
	if (sorts & FINDINGS_OF_PLACES)
		waste_detect(at, work.graph, work.total_bytes);
}
