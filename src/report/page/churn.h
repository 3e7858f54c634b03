/* The calls that allocate most often, for the HTML report. */
#pragma once

#include "ledger/profile.h"

#include <jansson.h>

/*
 * Returns a sentence for each of the callers that had allocated most often by the last dump. There
 * are none for a service, or for a run that does not count its allocations. What profile_update
 * says of earlier ledgers applies.
 */
json_t *page_churn(run_profile *profile);
