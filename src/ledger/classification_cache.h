/*
 * Private to the ledger: remembers which component a policy gave to each bucket and region of a
 * run, so that the same memory is not classified again in every dump.
 */
#pragma once

#include "ledger/profile.h"

typedef struct classification_cache classification_cache;

/* Makes an empty cache for ledgers of one feed. It borrows the profile and the policy. */
classification_cache *classification_cache_new(run_profile *profile, const policy *rules,
					       classifier_feed feed);
void classification_cache_free(classification_cache *cache);

/* Sets the verdict of every entry, and runs the policy only on those that it has not seen. */
bool classification_cache_apply(classification_cache *cache, memory_ledger *ledger, GError **error);
