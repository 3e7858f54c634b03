#include "analysis/moved_lines.h"

enum {
	/* Pairing takes a cell for each old line times each new one. */
	CELL_LIMIT = 1 << 22,
};

typedef struct {
	const char *source, *partner; /* PATH:LINE */
	uint32_t line;
	double size_bytes;
} site;

struct moved_lines {
	GHashTable *old_sites; /* From function_key to an array of site. */
};

static char *function_key(const bucket_facts *facts)
{
	g_autofree char *file = g_path_get_basename(facts->owner.frame->source);
	return g_strconcat(file, "/", facts->function, NULL);
}

static site *find_site(const GArray *sites, const char *source)
{
	for (size_t i = 0; sites && i < sites->len; i++)
		if (g_array_index(sites, site, i).source == source)
			return &g_array_index(sites, site, i);
	return NULL;
}

static void add_site(GHashTable *by_function, const bucket_facts *facts, uint64_t size_bytes)
{
	g_autofree char *key = function_key(facts);
	GArray *sites = g_hash_table_lookup(by_function, key);
	if (!sites) {
		sites = g_array_new(FALSE, FALSE, sizeof(site));
		g_hash_table_insert(by_function, g_steal_pointer(&key), sites);
	}
	site *known = find_site(sites, facts->source);
	site added = { facts->source, facts->source, facts->owner.frame->line, (double)size_bytes };
	if (known)
		known->size_bytes += added.size_bytes;
	else
		g_array_append_val(sites, added);
}

static GHashTable *gather_sites(const ledger *book)
{
	GHashTable *by_function = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
							(GDestroyNotify)g_array_unref);
	for (size_t i = 0; i < book->entries->len; i++) {
		const ledger_entry *entry = ledger_entry_at(book, i);
		const bucket_facts *facts = profile_facts(book->profile, entry->bucket);
		if (facts->source && entry->kind != KIND_HEAP_SLACK)
			add_site(by_function, facts, entry->virtual_bytes);
	}
	return by_function;
}

static int compare_sites(const void *a, const void *b)
{
	const site *left = a, *right = b;
	if (left->line != right->line)
		return left->line < right->line ? -1 : 1;
	return strcmp(left->source, right->source);
}

/* Any pair is worth more than likeness of size, and that more than a line that stayed put. */
static double pair_worth(const site *old, const site *new)
{
	double likeness = (MIN(old->size_bytes, new->size_bytes) + 1) /
			  (MAX(old->size_bytes, new->size_bytes) + 1);
	return 4 + likeness + (old->line == new->line ? 0.01 : 0);
}

static void pair_sites(GArray *old_sites, GArray *new_sites)
{
	size_t old_count = old_sites->len, new_count = new_sites->len, width = new_count + 1;
	if ((old_count + 1) * width > CELL_LIMIT)
		return;
	g_array_sort(old_sites, compare_sites);
	g_array_sort(new_sites, compare_sites);
	site *old = (site *)old_sites->data, *new = (site *)new_sites->data;

	/* The most that the sites from old[i] and new[k] on can be worth. */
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

moved_lines *moved_lines_new(const ledger *before, const ledger *after)
{
	moved_lines *moved = g_new(moved_lines, 1);
	moved->old_sites = gather_sites(before);
	g_autoptr(GHashTable) new_sites = gather_sites(after);
	GHashTableIter each;
	void *key, *sites;
	g_hash_table_iter_init(&each, moved->old_sites);
	while (g_hash_table_iter_next(&each, &key, &sites))
		if (g_hash_table_contains(new_sites, key))
			pair_sites(sites, g_hash_table_lookup(new_sites, key));
	return moved;
}

void moved_lines_free(moved_lines *moved)
{
	g_hash_table_unref(moved->old_sites);
	g_free(moved);
}

const char *moved_lines_find(const moved_lines *moved, const bucket_facts *facts)
{
	g_autofree char *key = function_key(facts);
	const site *old = find_site(g_hash_table_lookup(moved->old_sites, key), facts->source);
	return old ? old->partner : facts->source;
}
