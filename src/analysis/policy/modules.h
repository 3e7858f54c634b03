/* Private to policy_suggest(): groups a ledger's owner frames by their modules. */
#pragma once

#include "analysis/policy/parts.h"

/*
 * Returns an array of module_usage, largest first, with every holding's chain filled in. The parts
 * that it creates are stored in parts.
 */
GPtrArray *modules_collect_usage(const memory_ledger *ledger, GHashTable *parts);
