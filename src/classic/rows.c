#include "classic/rows.h"

#include "base/intern.h"
#include "ledger/stack_rows.h"

memory_ledger *classic_rows_build(run_profile *profile, const dump *loaded, const policy *rules)
{
	if (!policy_is_classic(rules))
		return profile_build_ledger(profile, loaded);
	memory_ledger *rows = ledger_new(profile, loaded);
	stack_rows_add(rows);
	return rows;
}

bool classic_rows_classify(memory_ledger *rows, const policy *rules, GError **error)
{
	return profile_classify(rows, rules,
				policy_is_classic(rules) ? FEED_CLASSIC_ROWS : FEED_LEDGER, error);
}

/* An unhooked-KIND column with no rule of its own takes the pieces of its kind that are left. */
static const char *name_unmatched(const ledger_entry *entry, const policy *rules)
{
	if (entry->bucket != BUCKET_NONE)
		return intern(COMPONENT_UNCLASSIFIED);
	mapping_class class =
		mapping_class_of(entry->details->mapped_path, entry->details->mapped_permission);
	g_autofree char *name = g_strconcat("unhooked-", mapping_class_name(class), NULL);
	if (g_strv_contains(policy_columns(rules), name) && !component_has_rule(rules, name))
		return intern(name);
	return policy_has_unhooked_rules(rules) ? intern(COMPONENT_UNCLASSIFIED) : NULL;
}

static bool is_unclassified(const char *name)
{
	return g_str_equal(name, COMPONENT_UNCLASSIFIED);
}

const component_fallback *classic_rows_fallback(const policy *rules)
{
	static const component_fallback unmatched = { name_unmatched, is_unclassified };
	return policy_is_classic(rules) ? &unmatched : &component_by_kind;
}
