/* The component of a classified entry, in either kind of ledger, and choosing entries by it. */
#pragma once

#include "ledger/ledger.h"

#define COMPONENT_UNCLASSIFIED "unclassified"

/*
 * From intern(). What no rule matched is its kind in brackets, but among classic rows it
 * is COMPONENT_UNCLASSIFIED, and NULL for an unhooked piece that the policy has no interest in.
 */
const char *component_of(const memory_ledger *ledger, const ledger_entry *entry,
			 const policy *rules);

/* Drops the entries of all other components. The error for an unknown name lists the known. */
bool component_select(memory_ledger *ledger, const policy *rules, const char *name, GError **error);

/* Whether a rule of the policy has this very name. */
bool component_has_rule(const policy *rules, const char *name);
