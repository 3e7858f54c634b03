/* Explains a ledger in sentences for people. The caller frees each array of paragraphs. */
#pragma once

#include "ledger/profile.h"

/* Returns the reasons not to take one dump's numbers as they stand: estimates, gaps and trouble. */
GPtrArray *advice_on_coverage(const memory_ledger *ledger);

/*
 * Returns a paragraph for each function that only mapped the memory that it is charged with, on
 * behalf of an allocator of the program's own, after those of runtime_advice(). This may read a few
 * more dumps of the run.
 */
GPtrArray *advice_on_owners(const memory_ledger *ledger);

/* Returns the paragraphs of both functions above. */
GPtrArray *advice_caveats(const memory_ledger *ledger);

/* Returns what the large kinds of memory mean, what to try, and which other dump is worth a look.
 */
GPtrArray *advice_suggestions(const memory_ledger *ledger);

/*
 * If another dump has a much larger live heap than this ledger's, returns a new paragraph that
 * points to it. Otherwise returns NULL.
 */
char *advice_on_largest_heap(const memory_ledger *ledger);

/* Returns "; dmprof adds 2.0 MiB", to follow the program's size, or "" if it adds nothing. */
char *advice_on_overhead(const memory_ledger *ledger);

/* Returns the caveats of the values that add up all allocations so far, as of this dump. */
GPtrArray *advice_on_history(const run *files, const dump_meta *meta);
