/* Names the component of an entry that a policy has classified, and selects entries by it. */
#pragma once

#include "ledger/ledger.h"

#define COMPONENT_UNCLASSIFIED "unclassified"

/*
 * Returns the entry's component, from intern(). If no rule matched, that is the entry's kind in
 * brackets. In a ledger of classic rows it is COMPONENT_UNCLASSIFIED instead, or NULL for an
 * unhooked piece that the policy does not ask about.
 */
const char *component_of(const memory_ledger *ledger, const ledger_entry *entry,
			 const policy *rules);

/*
 * Drops the entries of all other components from the ledger. Fails, with a list of the valid names,
 * if the policy could never give this name.
 */
bool component_select(memory_ledger *ledger, const policy *rules, const char *name, GError **error);

/* Tells whether one of the policy's rules has exactly this name. */
bool component_has_rule(const policy *rules, const char *name);
