/* Finds rules that can never match, in any run, because one earlier rule takes all that they would.
 */
#pragma once

#include "ledger/ledger.h"

/* For each rule, the index of the first that is proved to hide it, or RULE_NONE. Free it. */
uint32_t *policy_find_hidden(const policy *rules);
