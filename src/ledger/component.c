#include "ledger/component.h"

#include "base/error.h"
#include "base/intern.h"
#include "ledger/dimension.h"

bool component_has_rule(const policy *rules, const char *name)
{
	return g_strv_contains(policy_rule_names(rules), name);
}

/* An unhooked-KIND column with no rule of its own takes the pieces of its kind that are left. */
static const char *unhooked_component(const ledger_entry *entry, const policy *rules)
{
	mapping_class class =
		mapping_class_of(entry->details->mapped_path, entry->details->mapped_permission);
	g_autofree char *name = g_strconcat("unhooked-", mapping_class_name(class), NULL);
	if (g_strv_contains(policy_columns(rules), name) && !component_has_rule(rules, name))
		return intern(name);
	return policy_has_unhooked_rules(rules) ? intern(COMPONENT_UNCLASSIFIED) : NULL;
}

const char *component_of(const memory_ledger *ledger, const ledger_entry *entry,
			 const policy *rules)
{
	if (entry->verdict.component)
		return entry->verdict.component;
	if (ledger->feed == FEED_LEDGER)
		return dimension_bracketed_kind(entry->kind);
	return entry->bucket == BUCKET_NONE ? unhooked_component(entry, rules)
					    : intern(COMPONENT_UNCLASSIFIED);
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static bool fail_unknown(const memory_ledger *ledger, const policy *rules, const char *name,
			 GError **error)
{
	g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
	for (const char *const *rule = policy_rule_names(rules); *rule; rule++)
		if (!strchr(*rule, '$') && !policy_name_is_reserved(*rule))
			g_hash_table_add(known, (char *)*rule);
	for (size_t i = 0; i < ledger->entries->len; i++) {
		const char *component = component_of(ledger, ledger_entry_at(ledger, i), rules);
		if (component)
			g_hash_table_add(known, (char *)component);
	}
	unsigned count;
	g_autofree char **sorted = (char **)g_hash_table_get_keys_as_array(known, &count);
	qsort(sorted, count, sizeof(*sorted), compare_names);
	g_autofree char *valid = g_strjoinv(", ", sorted);
	g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "%s: no component \"%s\"; there are %s",
		    policy_path(rules), name, valid);
	return false;
}

/* Whether the name is one that this dump merely has no bytes of. */
static bool is_possible(const memory_ledger *ledger, const policy *rules, const char *name)
{
	for (memory_kind kind = 0; ledger->feed == FEED_LEDGER && kind < KIND_COUNT; kind++)
		if (g_str_equal(name, dimension_bracketed_kind(kind)))
			return true;
	return policy_spells_name(rules, name) || g_str_equal(name, COMPONENT_NO_BUCKET) ||
	       (ledger->feed == FEED_CLASSIC_ROWS && g_str_equal(name, COMPONENT_UNCLASSIFIED));
}

bool component_select(memory_ledger *ledger, const policy *rules, const char *name, GError **error)
{
	const char *wanted = intern(name);
	unsigned kept = 0;
	for (size_t i = 0; i < ledger->entries->len; i++)
		if (component_of(ledger, ledger_entry_at(ledger, i), rules) == wanted)
			*ledger_entry_at(ledger, kept++) = *ledger_entry_at(ledger, i);
	if (kept == 0 && !is_possible(ledger, rules, name))
		return fail_unknown(ledger, rules, name, error);
	g_array_set_size(ledger->entries, kept);
	return true;
}
