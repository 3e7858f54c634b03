/* Sentences about a ledger, for people. Each function returns an array of paragraphs. */
#pragma once

#include "ledger/ledger.h"

/* Why the numbers are not to be taken as they stand: estimates, gaps and trouble. */
GPtrArray *advice_caveats(const ledger *book);

/* What large kinds mean and what to try, and which other dump is worth a look. */
GPtrArray *advice_suggestions(const ledger *book);
