/*
 * Chooses the level of the stack that a finding names. A function that allocates for several
 * callers is a helper, and its memory is theirs. No list of names decides that, only the stacks.
 */
#include "base/intern.h"
#include "findings/detector.h"

enum {
	/* A caller is worth naming if it has this much of the row. */
	NAMED_PERCENT = 10,
	/* A caller that has this much of a function's memory stands for all of its callers. */
	SOLE_PERCENT = 90,
	MOST_PLACES = 6,
};

/* A stack, and the frame of it that is being looked at. */
typedef struct {
	uint32_t bucket;
	owner_frame at;
	int64_t weight, amount; /* The weight chooses the places, and the amount is their size. */
} strand;

/* The strands that are at one function. */
typedef struct {
	const char *function;
	GArray *strands;
	int64_t weight;
} bundle;

static void bundle_free(void *element)
{
	g_array_unref(((bundle *)element)->strands);
	g_free(element);
}

static bundle *bundle_new(const char *function)
{
	bundle *made = g_new(bundle, 1);
	*made = (bundle){ function, .strands = g_array_new(FALSE, FALSE, sizeof(strand)) };
	return made;
}

static void bundle_add(bundle *to, strand added)
{
	g_array_append_val(to->strands, added);
	to->weight += added.weight;
}

static int compare_bundles(const void *a, const void *b)
{
	const bundle *left = *(bundle *const *)a, *right = *(bundle *const *)b;
	if (left->weight != right->weight)
		return left->weight > right->weight ? -1 : 1;
	return strcmp(left->function, right->function);
}

/* Returns a function's callers, heaviest first. Of a recursion, the outermost call counts. */
static GPtrArray *find_callers(run_profile *profile, const bundle *callee)
{
	GPtrArray *all = g_ptr_array_new_with_free_func(bundle_free);
	g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
	for (size_t i = 0; i < callee->strands->len; i++) {
		strand next = g_array_index(callee->strands, strand, i);
		call_stack stack = profile_stack(profile, next.bucket);
		owner_frame outermost = call_stack_find_outermost(stack, next.at);
		/* The call that began the recursion may be among the frames that were left out. */
		if (outermost.depth != next.at.depth && call_stack_is_cut(stack))
			continue;
		next.at = profile_next_caller(profile, next.bucket, outermost);
		if (!next.at.address)
			continue;
		bundle *caller = g_hash_table_lookup(by_name, next.at.frame->function);
		if (!caller) {
			g_ptr_array_add(all, caller = bundle_new(next.at.frame->function));
			g_hash_table_insert(by_name, (char *)caller->function, caller);
		}
		bundle_add(caller, next);
	}
	g_ptr_array_sort(all, compare_bundles);
	return all;
}

/* Looks at all of the run's stacks, since a helper's other callers may hold nothing just now. */
static bool has_several_callers(run_profile *profile, const char *function)
{
	size_t symbol_count;
	const symbol *all = profile_symbols(profile, &symbol_count);
	g_autofree const source_frame **matches = g_new0(const source_frame *, symbol_count);
	for (size_t i = 0; i < symbol_count; i++)
		for (uint32_t k = 0; k < all[i].frame_count; k++)
			if (g_str_equal(all[i].frames[k].function, function))
				matches[i] = &all[i].frames[k];

	const char *first = NULL;
	uint32_t bucket_count = profile_run(profile)->buckets->all->len;
	for (uint32_t i = 0; i < bucket_count; i++) {
		call_stack stack = profile_stack(profile, i);
		uint32_t depth = 0;
		while (depth < stack.depth && !matches[stack.frames[depth]])
			depth++;
		if (depth == stack.depth)
			continue;
		owner_frame callee = { call_stack_symbol(stack, depth),
				       matches[stack.frames[depth]], depth };
		/*
		 * A script's block may have its method's name, and is then a part of that method.
		 */
		if (callee.address->is_script)
			callee = call_stack_find_outermost(stack, callee);
		owner_frame caller = profile_next_caller(profile, i, callee);
		if (!caller.address)
			continue;
		first = first ?: caller.frame->function;
		if (!g_str_equal(first, caller.frame->function))
			return true;
	}
	return false;
}

static bundle *sole_caller(const GPtrArray *all, const bundle *callee)
{
	bundle *first = all->len ? all->pdata[0] : NULL;
	return first && first->weight >= callee->weight / 100 * SOLE_PERCENT ? first : NULL;
}

/* Returns how many callers are worth naming, or 0 unless they have most of the callee's memory. */
static size_t count_named(const GPtrArray *all, const bundle *callee, int64_t least)
{
	size_t count = 0;
	int64_t weight = 0;
	for (; count < all->len && ((bundle *)all->pdata[count])->weight >= least; count++)
		weight += ((bundle *)all->pdata[count])->weight;
	return weight > callee->weight / 2 ? count : 0;
}

static double row_line_share(const group *row)
{
	return (double)group_row(row, 0)->amount / (double)MAX(row->amount, 1);
}

static blamed_code place_of_row(const group *row, double line_share, int64_t amount)
{
	finding blamed;
	finding_blame(&blamed, row);
	return (blamed_code){ name_code(row, line_share), blamed.function, blamed.source,
			      .amount = amount, .row = row };
}

/* Returns a row with the function's name, whose rows are its lines, as BY_CODE gives it. */
static group *sum_lines(run_profile *profile, const bundle *function)
{
	group *row = g_new0(group, 1);
	row->name = intern(function->function);
	row->amount = function->weight;
	for (size_t i = 0; i < function->strands->len; i++) {
		const strand *one = &g_array_index(function->strands, strand, i);
		const char *source = profile_frame_source(one->at.frame) ?: intern("[no source]");
		group_open_row(row, source, sizeof(group), (GDestroyNotify)group_free)->amount +=
			one->weight;
		if (profile_facts(profile, one->bucket)->has_own_caller)
			row->caller = code_site_intern(row->name, NULL);
	}
	group_sort(row);
	return row;
}

typedef struct {
	run_profile *profile;
	const bundle *whole;
	const blamed_code *start; /* The place of the whole row. */
	GArray *places;
} search;

/* One caller may reach several helpers, and is still one place. */
static void merge_place(GArray *places, blamed_code added)
{
	for (size_t i = 0; i < places->len; i++) {
		blamed_code *known = &g_array_index(places, blamed_code, i);
		if (known->name != added.name || known->verdict != added.verdict)
			continue;
		known->amount += added.amount;
		known->bytes_per_second += added.bytes_per_second;
		known->has_other_helpers |= known->helper != added.helper;
		return;
	}
	g_array_append_val(places, added);
}

static void add_place(const search *task, const bundle *function, const bundle *caller)
{
	blamed_code place = *task->start;
	if (function != task->whole) {
		g_autoptr(group) lines = sum_lines(task->profile, function);
		place = place_of_row(lines, row_line_share(lines), 0);
		place.row = task->start->row;
		place.through = lines->name;
		place.helper = task->start->name;
		place.verdict = task->start->verdict;
		place.bytes_per_second = task->start->bytes_per_second * (double)function->weight /
					 (double)task->whole->weight;
		for (size_t i = 0; i < function->strands->len; i++)
			place.amount += g_array_index(function->strands, strand, i).amount;
	}
	if (caller && !g_str_equal(caller->function, "main")) {
		g_autoptr(group) lines = sum_lines(task->profile, caller);
		place.caller = name_largest_code(lines);
	}
	merge_place(task->places, place);
}

/* Adds the places that explain a function's memory: its callers' if it is a helper, or its own. */
static void explain(const search *task, const bundle *function)
{
	int64_t least = MAX(task->whole->weight / 100 * NAMED_PERCENT, 1);
	g_autoptr(GPtrArray) all = find_callers(task->profile, function);
	bundle *sole = sole_caller(all, function);
	if (!sole) {
		size_t count = count_named(all, function, least);
		for (size_t i = 0; i < count; i++)
			explain(task, all->pdata[i]);
		if (count == 0)
			add_place(task, function, NULL);
		return;
	}
	g_autoptr(GPtrArray) further = find_callers(task->profile, sole);
	bool is_helper = has_several_callers(task->profile, function->function);
	bool is_inside_helper =
		function == task->whole && has_several_callers(task->profile, sole->function);
	/* The outermost function, such as main, calls everything, and so explains nothing. */
	if ((is_helper && further->len > 0) || is_inside_helper)
		explain(task, sole);
	else
		add_place(task, function, function != task->whole || is_helper ? sole : NULL);
}

/* One of the ledgers whose sum or difference is to be explained. */
typedef struct {
	const memory_ledger *ledger;
	int weight_sign, amount_sign;
} blame_term;

static void add_strands(GArray *strands, index_map *by_bucket, const query *asked,
			const blame_term *term)
{
	const memory_ledger *ledger = term->ledger;
	for (size_t i = 0; i < ledger->entries->len; i++) {
		const ledger_entry *entry = ledger_entry_at(ledger, i);
		uint32_t calling = ledger_entry_calling_bucket(entry);
		const bucket_facts *facts = profile_facts(ledger->profile, calling);
		owner_frame caller = facts->caller;
		/* An area's name says more than the runtime's own frames. */
		if (!caller.address || (facts->area && !facts->has_own_caller) ||
		    !query_name_entry(asked, ledger, entry, NULL))
			continue;
		uint32_t index = index_map_get(by_bucket, calling);
		if (index == INDEX_NONE) {
			index_map_set(by_bucket, calling, index = strands->len);
			g_array_append_val(strands, ((strand){ calling, .at = caller }));
		}
		ledger_entry kept = ledger_entry_less_lazy_free(entry);
		int64_t amount = (int64_t)ledger_entry_amount(&kept, asked->value);
		g_array_index(strands, strand, index).weight += term->weight_sign * amount;
		g_array_index(strands, strand, index).amount += term->amount_sign * amount;
	}
}

static void blame(GArray *places, blamed_code start, query asked, const blame_term *terms,
		  size_t count)
{
	asked.where =
		(query_filter){ .all = { { DIMENSION_CALLER, start.row->name } }, .count = 1 };
	bundle *whole = bundle_new(start.row->name);
	g_auto(index_map) by_bucket = { 0 };
	for (size_t i = 0; i < count; i++)
		add_strands(whole->strands, &by_bucket, &asked, &terms[i]);
	for (size_t i = 0; i < whole->strands->len; i++)
		whole->weight += g_array_index(whole->strands, strand, i).weight;
	if (count > 0 && whole->weight > 0)
		explain(&(search){ terms[0].ledger->profile, whole, &start, places }, whole);
	else
		merge_place(places, start);
	bundle_free(whole);
}

/* The rows' order stays, as it may depend on more than their sizes. */
static GArray *finish(GArray *places)
{
	g_array_set_size(places, MIN(places->len, MOST_PLACES));
	for (size_t i = 0; i < places->len; i++) {
		blamed_code *place = &g_array_index(places, blamed_code, i);
		g_autoptr(GString) name = g_string_new(place->name);
		if (place->caller)
			g_string_append_printf(name, ", called from %s", place->caller);
		if (place->helper)
			g_string_append_printf(name, ", through %s%s", place->helper,
					       place->has_other_helpers ? " and others" : "");
		if (place->caller || place->helper)
			g_string_append_c(name, ',');
		place->name = intern(name->str);
	}
	return places;
}

GArray *blame_row(const memory_ledger *ledger, query asked, const group *row)
{
	GArray *places = g_array_new(FALSE, FALSE, sizeof(blamed_code));
	blame(places, place_of_row(row, row_line_share(row), row->amount), asked,
	      &(blame_term){ ledger, 1, 1 }, 1);
	return finish(places);
}

static memory_ledger *load_other(const scene *at, size_t index)
{
	return index == at->dump
		       ? NULL
		       : profile_ledger(at->ledger->profile, index, at->value, NULL, NULL);
}

GArray *blame_gains(const scene *at, const growth_row *const *rows, size_t count)
{
	GArray *places = g_array_new(FALSE, FALSE, sizeof(blamed_code));
	if (count == 0 || !at->ledger)
		return places;
	/*
	 * Start-up or a cache may have added more than a leak has yet, so the end of the rise
	 * decides.
	 */
	const growth_times *times = &at->trends->times;
	g_autofree double *amounts = growth_amounts(at->trends, rows[0]);
	size_t top = 0;
	while (top + 1 < times->count && amounts[top] < rows[0]->highest_bytes * 0.99)
		top++;
	const size_t dumps[] = { rows[0]->highest_dump,
				 times->indexes[growth_times_late(times, top)], times->indexes[0] };
	blame_term terms[] = { { NULL, 1, 1 }, { NULL, -1, 0 }, { NULL, 0, -1 } };
	memory_ledger *loaded[G_N_ELEMENTS(terms)];
	bool has_all = true;
	for (size_t i = 0; i < G_N_ELEMENTS(terms); i++) {
		loaded[i] = load_other(at, dumps[i]);
		terms[i].ledger = dumps[i] == at->dump ? at->ledger : loaded[i];
		has_all &= terms[i].ledger != NULL;
	}
	for (size_t i = 0; i < count; i++) {
		trend rise = rows[i]->trend;
		double line_bytes = growth_row_at(rows[i], 0)->trend.gained_bytes;
		blamed_code start =
			place_of_row(&rows[i]->sum, line_bytes / MAX(rise.gained_bytes, 1),
				     amount_round(rise.gained_bytes));
		start.verdict = rise.verdict;
		start.bytes_per_second = rise.bytes_per_second;
		blame(places, start, (query){ at->value, .is_selective = true }, terms,
		      has_all ? G_N_ELEMENTS(terms) : 0);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(terms); i++)
		g_clear_pointer(&loaded[i], ledger_free);
	return finish(places);
}
