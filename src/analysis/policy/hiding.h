/* Finds rules that can never match, because an earlier rule matches everything that they do. */
#pragma once

#include "ledger/ledger.h"

/*
 * Returns an array, which the caller frees, with an element for each rule: the index of the first
 * rule that is proved to hide it, or RULE_NONE.
 */
uint32_t *policy_find_hidden(const policy *rules);
