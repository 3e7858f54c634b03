/* Private to the ledger: one policy's verdicts on one run, so that nothing is classified twice. */
#pragma once

#include "ledger/profile.h"

typedef struct classification_cache classification_cache;

classification_cache *classification_cache_new(run_profile *profile, const policy *rules,
					       classifier_feed feed);
void classification_cache_free(classification_cache *cache);

/* Sets the verdict of each entry. */
bool classification_cache_apply(classification_cache *cache, memory_ledger *ledger, GError **error);
