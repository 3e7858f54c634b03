/* What a heap graph shows could be saved, and by what change. */
#include "base/intern.h"
#include "findings/holding.h"
#include "ledger/holders.h"

enum {
	/* An allocator rounds up, so less than this in each container is not worth taking back. */
	LEAST_SPARE_BYTES = 64,
	/* A hash table that has only grown can be this empty. */
	USUAL_EMPTY_PERCENT = 85,
	/* A path that could save this many times less than the first is not named. */
	SIDE_PATH_RATIO = 10,
};

/* One sort of waste in the blocks of a type. */
typedef struct {
	value_id value;
	/* Returns how much of a path's row could be saved, or 0. */
	int64_t (*estimate)(const group *row, type_traits traits);
	const char *what;
	const char *(*advise)(const char *type, type_traits traits);
} waste;

static int64_t estimate_copies(const group *row, type_traits traits)
{
	/*
	 * What else each string saves: malloc's header, and a pointer in place of the string's own
	 * fields. And what a table of strings costs for each distinct one.
	 */
	static const struct {
		int64_t saved_bytes, entry_bytes;
	} costs[LANGUAGE_COUNT] = { [LANGUAGE_PYTHON] = { 0, 24 },
				    [LANGUAGE_C] = { 8, 32 },
				    [LANGUAGE_CXX] = { 32, 80 },
				    [LANGUAGE_RUST] = { 16, 48 } };
	int64_t size_bytes = row->amounts[VALUE_VIRTUAL],
		copied_bytes = row->amounts[VALUE_DUPLICATE];
	if (traits.sort != TYPE_OF_STRING || copied_bytes <= size_bytes / 2)
		return 0;
	int64_t count = MIN(row->amounts[VALUE_BLOCKS], UINT32_MAX);
	int64_t distinct_count = (int64_t)ledger_pro_rata(
		count, size_bytes - MIN(copied_bytes, size_bytes), size_bytes);
	return MIN(copied_bytes, row->amounts[VALUE_RESIDENT]) +
	       count * costs[traits.language].saved_bytes -
	       distinct_count * costs[traits.language].entry_bytes;
}

static const char *advise_on_copies(const char *type, type_traits traits)
{
	switch (traits.language) {
	case LANGUAGE_PYTHON:
		return g_str_equal(type, "str")
			       ? "Pass each through sys.intern() before it is stored, so that equal strings are one object."
			       : "Keep one copy of each, with seen.setdefault(value, value) on a dict, before it is stored.";
	case LANGUAGE_RUST:
		return "Intern them: keep each distinct string once, in a HashSet<Arc<str>>, and store clones of the Arc.";
	case LANGUAGE_CXX:
		return "Intern them: keep each distinct string once, in a std::unordered_set, and store a pointer to it.";
	default:
		return "Intern them: keep each distinct string once, in a hash table, and store a pointer to it.";
	}
}

/* Capacity that was never touched takes no memory. An array that only doubles is over half full. */
static int64_t estimate_spare(const group *row, type_traits traits)
{
	int64_t size_bytes = row->amounts[VALUE_VIRTUAL], spare_bytes = row->amounts[VALUE_UNUSED];
	int64_t used_bytes = size_bytes - spare_bytes;
	if (traits.sort == TYPE_OF_OBJECT || spare_bytes <= used_bytes ||
	    spare_bytes / LEAST_SPARE_BYTES < row->amounts[VALUE_BLOCKS])
		return 0;
	if (traits.sort != TYPE_OF_TABLE && traits.sort != TYPE_OF_NODES)
		return row->amounts[VALUE_RESIDENT] - used_bytes;
	return spare_bytes > size_bytes / 100 * USUAL_EMPTY_PERCENT
		       ? row->amounts[VALUE_RESIDENT] - used_bytes - used_bytes
		       : 0;
}

static const char *advise_on_spare(const char *type G_GNUC_UNUSED, type_traits traits)
{
	if (traits.language == LANGUAGE_PYTHON)
		return "A dict or a set keeps its size when items are removed. Once most are gone, replace it with dict(it) or set(it).";
	if (traits.sort == TYPE_OF_NODES)
		return "Ask for less with reserve(), or call rehash(0) once it is emptied.";
	return traits.language == LANGUAGE_RUST
		       ? "Ask for less with with_capacity() or reserve(). shrink_to_fit() also frees it for reuse, though RSS may not fall."
		       : "Ask for less with reserve(). shrink_to_fit() also frees it for reuse, though RSS may fall only after malloc_trim().";
}

static const waste wastes[] = {
	{ VALUE_UNUSED, estimate_spare, "is capacity that holds no element", advise_on_spare },
	{ VALUE_DUPLICATE, estimate_copies, "is copies of other strings", advise_on_copies },
};

/* What nothing holds is cured by freeing it. */
static bool is_held(const char *path)
{
	return !g_str_has_prefix(path, HOLDER_LOST) &&
	       !g_str_has_prefix(path, HOLDER_UNREACHABLE) &&
	       !g_str_has_prefix(path, HOLDER_COUNTED);
}

static finding *add_waste(scene *at, const memory_ledger *graph, int64_t size_bytes,
			  const char *type, const group *path)
{
	finding *found = scene_add(at, TOPIC_WASTE, size_bytes,
				   "%s could be saved:", size_format(size_bytes).text);
	found->type = type;
	found->path = path->name;
	found->holder = group_row(path, 0)->name;
	found->base = found->dump = graph->dump_index;
	finding_show(found, DIMENSION_TYPE, type, DIMENSION_PATH);
	found->evidence.kinds = KINDS(KIND_HEAP);
	found->evidence.value = VALUE_RESIDENT;
	found->has_other_size = true;
	return found;
}

static void add_samples(finding *found, const dump *loaded)
{
	size_t count = 0;
	for (size_t i = 0; i < loaded->remarks->len; i++) {
		const dump_remark *remark = &g_array_index(loaded->remarks, dump_remark, i);
		g_autofree char *path = g_strconcat(remark->holder ?: "", remark->steps, NULL);
		if (g_str_equal(remark->word, REMARK_SAMPLE) &&
		    g_str_equal(remark->type, found->type) && g_str_equal(path, found->path))
			g_string_append_printf(
				found->text, "%s \"%s\" (%s)",
				count++ ? "," : " The most copied are", remark->text,
				size_format_count((int64_t)remark->count, false).text);
	}
	if (count)
		g_string_append_c(found->text, '.');
}

typedef struct {
	const group *row;
	int64_t size_bytes;
} saving;

static int compare_savings(const void *a, const void *b)
{
	const saving *left = a, *right = b;
	return (left->size_bytes < right->size_bytes) - (left->size_bytes > right->size_bytes);
}

static void detect_in_type(scene *at, const memory_ledger *graph, const group *type,
			   const waste *sort, int64_t least_bytes)
{
	if (type->amounts[sort->value] < least_bytes)
		return;
	type_traits traits = holding_find_traits(graph, type->name);
	g_autoptr(GArray) found_savings = g_array_new(FALSE, FALSE, sizeof(saving));
	for (size_t i = 0; i < group_row_count(type); i++) {
		saving one = { group_row(type, i), sort->estimate(group_row(type, i), traits) };
		if (one.size_bytes > 0 && is_held(one.row->name))
			g_array_append_val(found_savings, one);
	}
	g_array_sort(found_savings, compare_savings);
	const saving *savings = (const saving *)found_savings->data;
	/* A finding is about one holder. */
	for (size_t i = found_savings->len; i-- > 1;)
		if (group_row(savings[i].row, 0)->name != group_row(savings->row, 0)->name)
			g_array_remove_index(found_savings, i);
	int64_t saved_bytes = 0, whole_bytes = 0, wasted_bytes = 0, block_count = 0;
	size_t count = 0;
	for (; count < MIN(found_savings->len, MOST_OF_A_TOPIC) &&
	       savings[count].size_bytes >= savings->size_bytes / SIDE_PATH_RATIO;
	     count++) {
		saved_bytes += savings[count].size_bytes;
		whole_bytes += savings[count].row->amounts[VALUE_VIRTUAL];
		wasted_bytes += savings[count].row->amounts[sort->value];
		block_count += savings[count].row->amounts[VALUE_BLOCKS];
	}
	if (!count || saved_bytes < least_bytes)
		return;
	finding *found = add_waste(at, graph, saved_bytes, type->name, savings->row);
	bool is_counted = block_count > 1 && traits.sort != TYPE_OF_NODES;
	g_string_append_printf(found->text, " %d%% of the %s%s%s at",
			       scene_percent(&(scene){ .total_bytes = whole_bytes }, wasted_bytes),
			       is_counted ? size_format_count(block_count, false).text : "",
			       is_counted ? " " : "", name_briefly(type->name));
	for (size_t i = 0; i < count; i++)
		g_string_append_printf(found->text, "%s %s",
				       i == 0          ? ""
				       : i + 1 < count ? ","
						       : " and",
				       holding_name_path(savings[i].row->name));
	g_string_append_printf(found->text, " %s.", sort->what);
	if (sort->value == VALUE_DUPLICATE)
		add_samples(found, graph->dump);
	finding_advise(found, "%s", sort->advise(type->name, traits));
	g_autofree char *words =
		g_strconcat("summary --by path,type --value ", value_name(sort->value), NULL);
	holding_suggest(at, found, words, graph);
}

static void detect_slots(scene *at, const memory_ledger *graph, const group *types,
			 int64_t least_bytes)
{
	const GArray *remarks = graph->dump->remarks;
	for (size_t i = 0, count = 0; i < remarks->len && count < MOST_OF_A_TOPIC; i++) {
		const dump_remark *remark = &g_array_index(remarks, dump_remark, i);
		const group *type = group_find(types, intern(remark->type));
		if (!g_str_equal(remark->word, REMARK_SLOTS) ||
		    (int64_t)remark->size_bytes < least_bytes || !type ||
		    !is_held(group_row(type, 0)->name))
			continue;
		count++;
		finding *found = add_waste(at, graph, (int64_t)remark->size_bytes, type->name,
					   group_row(type, 0));
		g_string_append_printf(
			found->text,
			" each of the %s %s objects, most of them at %s, keeps its attributes in a dict of its own.",
			size_format_count((int64_t)remark->count, false).text,
			name_briefly(type->name), name_briefly(found->path));
		finding_advise(
			found,
			"Give %s and its base classes __slots__, or use @dataclass(slots=True).",
			name_briefly(type->name));
	}
}

void waste_detect(scene *at, const memory_ledger *graph, int64_t total_bytes)
{
	g_autoptr(group) types = query_group(
		graph,
		&(query){ VALUE_VIRTUAL, NESTING(DIMENSION_TYPE, DIMENSION_PATH, DIMENSION_HOLDER),
			  KINDS(KIND_HEAP), .is_selective = true });
	int64_t least_bytes = notable_holding_bytes(total_bytes);
	at->sort = FINDINGS_OF_PLACES;
	for (size_t k = 0; k < G_N_ELEMENTS(wastes); k++)
		for (size_t i = 0, first = at->found->len;
		     i < group_row_count(types) && at->found->len < first + MOST_OF_A_TOPIC; i++)
			detect_in_type(at, graph, group_row(types, i), &wastes[k], least_bytes);
	detect_slots(at, graph, types, least_bytes);
}
