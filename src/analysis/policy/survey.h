/* Private to policy_suggest: a ledger's owners, module by module. */
#pragma once

#include "analysis/policy/parts.h"

/* Of module_survey, largest first, with every chain filled. The parts go in parts. */
GPtrArray *survey_modules(const memory_ledger *ledger, GHashTable *parts);
