#include "analysis/diff.h"

#include "analysis/moved_lines.h"
#include "base/intern.h"
#include "ledger/profile.h"

typedef struct {
	const memory_ledger *before;
	/* Sets of the modules that both runs have, by whether their code is known to be the same.
	 */
	GHashTable *unchanged, *rebuilt;
	moved_lines *moved;
} matching;

/* From each module's interned name to its build id, or to NULL. */
static GHashTable *build_ids(const code_map *code)
{
	GHashTable *ids = g_hash_table_new(NULL, NULL);
	for (size_t i = 0; i < code->module_count; i++) {
		g_autofree char *name = g_path_get_basename(code->modules[i].path);
		g_hash_table_insert(ids, (char *)intern(name), code->modules[i].build_id);
	}
	return ids;
}

static void compare_builds(matching *names, const code_map *before, const code_map *after)
{
	bool is_one_run = before->run_id ? g_strcmp0(before->run_id, after->run_id) == 0
					 : g_str_equal(before->prefix, after->prefix);
	g_autoptr(GHashTable) old_ids = build_ids(before);
	g_autoptr(GHashTable) new_ids = build_ids(after);
	GHashTableIter each;
	void *module, *old_id, *new_id;
	g_hash_table_iter_init(&each, old_ids);
	while (g_hash_table_iter_next(&each, &module, &old_id)) {
		if (!g_hash_table_lookup_extended(new_ids, module, NULL, &new_id))
			continue;
		bool is_same = old_id && new_id ? g_str_equal(old_id, new_id) : is_one_run;
		g_hash_table_add(is_same ? names->unchanged : names->rebuilt, module);
	}
}

static const char *intern_bracketed(const char *words, const char *name)
{
	g_autofree char *label = g_strdup_printf("[%s %s]", words, name);
	return intern(label);
}

const char *diff_lasting_label(void *data G_GNUC_UNUSED, dimension by, const memory_ledger *ledger,
			       const ledger_entry *entry)
{
	if (by == DIMENSION_MAPPING && entry->kind == KIND_UNKNOWN && entry->mapped_path &&
	    !*entry->mapped_path)
		return intern_bracketed("anonymous", entry->mapped_permission);
	return dimension_label(by, ledger, entry);
}

static const char *matched_label(void *data, dimension by, const memory_ledger *ledger,
				 const ledger_entry *entry)
{
	const matching *names = data;
	const bucket_facts *facts = profile_facts(ledger->profile, entry->bucket);
	if (by == DIMENSION_FUNCTION && facts->owner.address && !facts->owner.address->named &&
	    g_hash_table_contains(names->rebuilt, facts->module))
		return intern_bracketed("unnamed in", facts->module);
	if (by == DIMENSION_SOURCE && ledger == names->before && facts->source &&
	    !g_hash_table_contains(names->unchanged, facts->module))
		return moved_lines_find(names->moved, facts);
	return diff_lasting_label(NULL, by, ledger, entry);
}

group *diff_ledgers(const memory_ledger *before, const memory_ledger *after, const nesting *levels,
		    unsigned kinds)
{
	g_autoptr(GHashTable) unchanged = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) rebuilt = g_hash_table_new(NULL, NULL);
	g_autoptr(moved_lines) moved =
		nesting_has(levels, DIMENSION_SOURCE) ? moved_lines_new(before, after) : NULL;
	matching names = { before, unchanged, rebuilt, moved };
	compare_builds(&names, &profile_run(before->profile)->code,
		       &profile_run(after->profile)->code);

	g_autoptr(group) old = group_ledger_labelled(before, levels, kinds, matched_label, &names);
	group *change = group_ledger_labelled(after, levels, kinds, matched_label, &names);
	group_subtract(change, old);
	group_drop_zeros(change);
	return change;
}
