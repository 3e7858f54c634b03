/* What a scan adds to the ledger: the holder of each heap entry, and the lost structures. */
#pragma once

#include "ledger/profile.h"

#define HOLDER_LOST "[lost]"
#define HOLDER_UNREACHABLE "[unreachable]"
#define HOLDER_UNDETERMINED "[undetermined]" /* In a heap graph that is incomplete. */
#define HOLDER_COUNTED "[reference count]"   /* Of objects with no known reference. */

/*
 * Divides each entry of blocks or slack among the holders that the dump gives for its bucket, in
 * proportion to their bytes as requested. It does nothing for a dump that was not scanned.
 */
void holders_divide(memory_ledger *ledger, const buckets *table);

/* Returns the name of an entry's holder, from intern(), or NULL if it has none. */
const char *holders_name(run_profile *profile, const ledger_entry *entry);

/* Likewise for the way from the holder to the entry's blocks, which begins with that name. */
const char *holders_path(run_profile *profile, const ledger_entry *entry);

/*
 * Returns a ledger of the lost blocks of one process's scanned dump, which it borrows. Each lost
 * structure is charged to its leading block's bucket. The value is bytes as requested.
 */
memory_ledger *holders_lost_ledger(run_profile *profile, const dump *loaded);
