#include "ledger/component.h"

#include "base/error.h"
#include "base/intern.h"
#include "ledger/dimension.h"

bool component_has_rule(const policy *rules, const char *name)
{
	return g_strv_contains(policy_rule_names(rules), name);
}

static const char *name_by_kind(const ledger_entry *entry, const policy *rules G_GNUC_UNUSED)
{
	return dimension_bracketed_kind(entry->kind);
}

static bool is_bracketed_kind(const char *name)
{
	for (memory_kind kind = 0; kind < KIND_COUNT; kind++)
		if (g_str_equal(name, dimension_bracketed_kind(kind)))
			return true;
	return false;
}

const component_fallback component_by_kind = { name_by_kind, is_bracketed_kind };

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static bool fail_unknown(const memory_ledger *ledger, const policy *rules,
			 const component_fallback *fallback, const char *name, GError **error)
{
	g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
	for (const char *const *rule = policy_rule_names(rules); *rule; rule++)
		if (!strchr(*rule, '$') && !policy_name_is_reserved(*rule))
			g_hash_table_add(known, (char *)*rule);
	for (size_t i = 0; i < ledger->entries->len; i++) {
		const char *component = component_of(ledger_entry_at(ledger, i), rules, fallback);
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

bool component_select(memory_ledger *ledger, const policy *rules,
		      const component_fallback *fallback, const char *name, GError **error)
{
	const char *wanted = intern(name);
	unsigned kept = 0;
	for (size_t i = 0; i < ledger->entries->len; i++)
		if (component_of(ledger_entry_at(ledger, i), rules, fallback) == wanted)
			*ledger_entry_at(ledger, kept++) = *ledger_entry_at(ledger, i);
	/* A name is no mistake if this dump merely has no bytes of it. */
	if (kept == 0 && !fallback->could_name(name) && !policy_spells_name(rules, name) &&
	    !g_str_equal(name, COMPONENT_NO_BUCKET))
		return fail_unknown(ledger, rules, fallback, name, error);
	g_array_set_size(ledger->entries, kept);
	return true;
}
