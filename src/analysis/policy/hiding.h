/* Finds rules that can never match, because an earlier rule matches everything that they do. */
#pragma once

#include "ledger/ledger.h"

/*
 * Returns an array, which the caller frees, with an element for each rule: the index of the first
 * rule that hides it, or RULE_NONE. A rule hides a later one if each of its patterns is a catch-all
 * or is also the later rule's. What other rules leave nothing to shows only on a run; see lint.h.
 */
uint32_t *policy_find_hidden(const policy *rules);
