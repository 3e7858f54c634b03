/* Names the component of an entry that a policy has classified, and selects entries by it. */
#pragma once

#include "ledger/ledger.h"

/* How the entries that no rule of a policy matched are named. */
typedef struct {
	/* Returns such an entry's component, from intern(), or NULL to leave it out. */
	const char *(*name)(const ledger_entry *entry, const policy *rules);
	bool (*could_name)(const char *name);
} component_fallback;

/* The ledger's own way, which is by the entry's kind in brackets. */
extern const component_fallback component_by_kind;

static inline const char *component_of(const ledger_entry *entry, const policy *rules,
				       const component_fallback *fallback)
{
	return entry->verdict.component ? entry->verdict.component : fallback->name(entry, rules);
}

/*
 * Drops the entries of all other components from the ledger. Fails, with a list of the valid names,
 * if the policy could never give this name.
 */
bool component_select(memory_ledger *ledger, const policy *rules,
		      const component_fallback *fallback, const char *name, GError **error);

/* Tells whether one of the policy's rules has exactly this name. */
bool component_has_rule(const policy *rules, const char *name);
