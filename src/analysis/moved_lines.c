#include "analysis/moved_lines.h"

enum {
	/* Pairing takes a cell for each old line times each new one. */
	CELL_LIMIT = 1 << 22,
};

typedef struct {
	const char *source, *partner; /* PATH:LINE */
	uint32_t line;
	double size_bytes;
} call_line;

struct moved_lines {
	GHashTable *old_lines; /* From function_key to an array of call_line. */
};

code_place code_place_of(dimension by, const memory_ledger *ledger, const ledger_entry *entry)
{
	bool is_caller = by == DIMENSION_CALLER || by == DIMENSION_CALLER_SOURCE;
	const bucket_facts *facts = profile_facts(
		ledger->profile, is_caller ? ledger_entry_calling_bucket(entry) : entry->bucket);
	if ((facts->area && !facts->has_own_caller) ||
	    ((facts->area || entry->details->heap) && !is_caller))
		return (code_place){ 0 };
	return is_caller ? (code_place){ facts->caller, facts->caller_source }
			 : (code_place){ facts->owner, facts->source };
}

static char *function_key(code_place place)
{
	g_autofree char *file = g_path_get_basename(place.at.frame->source);
	return g_strconcat(file, "/", place.at.frame->function, NULL);
}

static call_line *find_line(const GArray *lines, const char *source)
{
	for (size_t i = 0; lines && i < lines->len; i++)
		if (g_array_index(lines, call_line, i).source == source)
			return &g_array_index(lines, call_line, i);
	return NULL;
}

static void add_line(GHashTable *by_function, code_place place, uint64_t size_bytes)
{
	g_autofree char *key = function_key(place);
	GArray *lines = g_hash_table_lookup(by_function, key);
	if (!lines) {
		lines = g_array_new(FALSE, FALSE, sizeof(call_line));
		g_hash_table_insert(by_function, g_steal_pointer(&key), lines);
	}
	call_line *known = find_line(lines, place.source);
	call_line added = { place.source, place.source, place.at.frame->line, (double)size_bytes };
	if (known)
		known->size_bytes += added.size_bytes;
	else
		g_array_append_val(lines, added);
}

static GHashTable *gather_lines(dimension by, const memory_ledger *ledger)
{
	GHashTable *by_function = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
							(GDestroyNotify)g_array_unref);
	for (size_t i = 0; i < ledger->entries->len; i++) {
		const ledger_entry *entry = ledger_entry_at(ledger, i);
		code_place place = code_place_of(by, ledger, entry);
		if (place.source && entry->kind != KIND_HEAP_SLACK)
			add_line(by_function, place, entry->virtual_bytes);
	}
	return by_function;
}

static int compare_lines(const void *a, const void *b)
{
	const call_line *left = a, *right = b;
	if (left->line != right->line)
		return left->line < right->line ? -1 : 1;
	return strcmp(left->source, right->source);
}

/* Any pair is worth more than likeness of size, and that more than a line that stayed put. */
static double pair_worth(const call_line *old, const call_line *new)
{
	double likeness = (MIN(old->size_bytes, new->size_bytes) + 1) /
			  (MAX(old->size_bytes, new->size_bytes) + 1);
	return 4 + likeness + (old->line == new->line ? 0.01 : 0);
}

static void pair_lines(GArray *old_lines, GArray *new_lines)
{
	size_t old_count = old_lines->len, new_count = new_lines->len, width = new_count + 1;
	if ((old_count + 1) * width > CELL_LIMIT)
		return;
	g_array_sort(old_lines, compare_lines);
	g_array_sort(new_lines, compare_lines);
	call_line *old = (call_line *)old_lines->data, *new = (call_line *)new_lines->data;

	/* The most that the lines from old[i] and new[k] on can be worth. */
	double *best = g_new0(double, (old_count + 1) * width);
	for (size_t i = old_count; i-- > 0;)
		for (size_t k = new_count; k-- > 0;) {
			double *cell = &best[i * width + k];
			double paired = pair_worth(&old[i], &new[k]) + cell[width + 1];
			*cell = MAX(paired, MAX(cell[1], cell[width]));
		}
	for (size_t i = 0, k = 0; i < old_count && k < new_count;) {
		const double *cell = &best[i * width + k];
		if (*cell == cell[1])
			k++;
		else if (*cell == cell[width])
			i++;
		else
			old[i++].partner = new[k++].source;
	}
	g_free(best);
}

moved_lines *moved_lines_new(dimension by, const memory_ledger *before, const memory_ledger *after)
{
	moved_lines *moved = g_new(moved_lines, 1);
	moved->old_lines = gather_lines(by, before);
	g_autoptr(GHashTable) new_lines = gather_lines(by, after);
	GHashTableIter each;
	void *key, *lines;
	g_hash_table_iter_init(&each, moved->old_lines);
	while (g_hash_table_iter_next(&each, &key, &lines))
		if (g_hash_table_contains(new_lines, key))
			pair_lines(lines, g_hash_table_lookup(new_lines, key));
	return moved;
}

void moved_lines_free(moved_lines *moved)
{
	g_hash_table_unref(moved->old_lines);
	g_free(moved);
}

const char *moved_lines_find(const moved_lines *moved, code_place place)
{
	g_autofree char *key = function_key(place);
	const call_line *old = find_line(g_hash_table_lookup(moved->old_lines, key), place.source);
	return old ? old->partner : place.source;
}
