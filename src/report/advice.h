/* Sentences about a ledger, for people. Each function returns an array of paragraphs. */
#pragma once

#include "ledger/ledger.h"

/* Why the numbers are not to be taken as they stand: estimates, gaps and trouble. */
GPtrArray *advice_caveats(const memory_ledger *ledger);

/* What large kinds mean and what to try, and which other dump is worth a look. */
GPtrArray *advice_suggestions(const memory_ledger *ledger);

/*
 * The peak can come late, when freed pages are still resident but their stacks are gone. This is
 * the one paragraph that points to the dump which has them, or NULL.
 */
char *advice_on_largest_heap(const memory_ledger *ledger);
