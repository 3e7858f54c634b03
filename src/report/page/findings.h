/* The sentences that the page opens with, each with the view that is its evidence. */
#pragma once

#include "ledger/profile.h"

#include <jansson.h>

/*
 * Returns an array of what page/assets/findings.js calls a Finding, the weightiest first. It passes
 * over what it cannot read, since the page's own reading of the dumps reports that.
 */
json_t *page_findings(run_profile *profile, const policy *rules);
