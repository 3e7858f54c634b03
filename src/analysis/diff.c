#include "analysis/diff.h"

#include "analysis/moved_lines.h"
#include "base/intern.h"
#include "ledger/profile.h"

typedef struct {
	const memory_ledger *before;
	/*
	 * Sets of the modules that both runs have, by whether their code is known to be the same.
	 */
	GHashTable *unchanged, *rebuilt;
	bool is_one_run;
	moved_lines *moved_owners, *moved_callers; /* NULL unless a level shows their lines. */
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
	names->is_one_run = before->run_id ? g_strcmp0(before->run_id, after->run_id) == 0
					   : g_str_equal(before->prefix, after->prefix);
	g_autoptr(GHashTable) old_ids = build_ids(before);
	g_autoptr(GHashTable) new_ids = build_ids(after);
	GHashTableIter each;
	void *module, *old_id, *new_id;
	g_hash_table_iter_init(&each, old_ids);
	while (g_hash_table_iter_next(&each, &module, &old_id)) {
		if (!g_hash_table_lookup_extended(new_ids, module, NULL, &new_id))
			continue;
		bool is_same = old_id && new_id ? g_str_equal(old_id, new_id) : names->is_one_run;
		g_hash_table_add(is_same ? names->unchanged : names->rebuilt, module);
	}
}

static const char *intern_bracketed(const char *words, const char *name)
{
	g_autofree char *label = g_strdup_printf("[%s %s]", words, name);
	return intern(label);
}

/* A script can be edited while its interpreter stays the same. */
static bool may_have_moved(const matching *names, const symbol *address)
{
	return address->is_script
		       ? !names->is_one_run
		       : !g_hash_table_contains(names->unchanged, intern(address->module));
}

static const char *matched_label(void *data, dimension by, const memory_ledger *ledger,
				 const ledger_entry *entry)
{
	const matching *names = data;
	bool is_function = by == DIMENSION_FUNCTION || by == DIMENSION_CALLER;
	bool is_source = by == DIMENSION_SOURCE || by == DIMENSION_CALLER_SOURCE;
	code_place place = code_place_of(by, ledger, entry);
	const symbol *address = place.at.address;
	if (is_function && address && !address->named &&
	    g_hash_table_contains(names->rebuilt, intern(address->module)))
		return intern_bracketed("unnamed in", address->module);
	if (is_source && address && place.source && ledger == names->before &&
	    may_have_moved(names, address))
		return moved_lines_find(
			by == DIMENSION_SOURCE ? names->moved_owners : names->moved_callers, place);
	return dimension_lasting_label(by, ledger, entry);
}

static moved_lines *follow_lines(dimension by, const nesting *levels, const memory_ledger *before,
				 const memory_ledger *after)
{
	return nesting_has(levels, by) ? moved_lines_new(by, before, after) : NULL;
}

group *diff_ledgers(const memory_ledger *before, const memory_ledger *after, const nesting *levels,
		    unsigned kinds)
{
	g_autoptr(GHashTable) unchanged = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) rebuilt = g_hash_table_new(NULL, NULL);
	g_autoptr(moved_lines) moved_owners = follow_lines(DIMENSION_SOURCE, levels, before, after);
	g_autoptr(moved_lines) moved_callers =
		follow_lines(DIMENSION_CALLER_SOURCE, levels, before, after);
	matching names = { before, unchanged, rebuilt, false, moved_owners, moved_callers };
	compare_builds(&names, &profile_run(before->profile)->code,
		       &profile_run(after->profile)->code);

	query asked = { after->value,
			*levels,
			kinds,
			.callers = CALLERS_BY_FUNCTION,
			.label = matched_label,
			.data = &names,
			.is_selective = true };
	g_autoptr(group) old = query_group(before, &asked);
	group *change = query_group(after, &asked);
	group_subtract(change, old);
	group_drop_zeros(change);
	return change;
}
