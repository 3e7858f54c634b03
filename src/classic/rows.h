/*
 * What a policy sees in the classic commands. Chromium's policies were written for a dump's rows as
 * they stand, in which a block counts both as itself and as a part of the allocator's region. Such
 * entries overlap, so they are no ledger to query, and only the classic commands and lint take
 * them. Any other policy sees the ledger.
 */
#pragma once

#include "ledger/component.h"
#include "ledger/profile.h"

#define COMPONENT_UNCLASSIFIED "unclassified"

/* Returns the unclassified entries that this policy sees. They borrow the dump. */
memory_ledger *classic_rows_build(run_profile *profile, const dump *loaded, const policy *rules);

/* Classifies them by that policy, or by another for which policy_is_classic says the same. */
bool classic_rows_classify(memory_ledger *rows, const policy *rules, GError **error);

/* Returns how the entries that no rule of the policy matched are named. */
const component_fallback *classic_rows_fallback(const policy *rules);
