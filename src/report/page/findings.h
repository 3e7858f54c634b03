/* The findings of the page, each with the view that is its evidence. */
#pragma once

#include "ledger/profile.h"

#include <jansson.h>

/*
 * Sets the head's findings and warnings, which are about the dump at an index. It passes over what
 * it cannot read, since the page's own reading of the dumps reports that. answer has the findings
 * of `why`, or is NULL.
 */
void page_set_findings(json_t *head, run_profile *profile, size_t dump_index,
		       const GPtrArray *answer);
