/* Private to the ledger: the ways in which a dump fills an empty ledger. */
#pragma once

#include "ledger/profile.h"

/* Fills the ledger from a dump that has a REGIONS section, as all of dmprof's own have. */
void build_from_regions(memory_ledger *ledger, const buckets *table);

/* Fills the ledger from a dump of Chromium or another profiler, inferring kinds from stacks. */
void build_from_rows(memory_ledger *ledger);

/* Adds what profile_allocated describes, for one process. */
bool build_from_history(memory_ledger *ledger, run *files, size_t dump_index, GError **error);

/* Returns the index of the bucket with this id, or BUCKET_MISSING. */
static inline uint32_t build_find_bucket(const buckets *table, uint64_t id)
{
	uint32_t index = buckets_find(table, id);
	return index == INDEX_NONE ? BUCKET_MISSING : index;
}

/* Likewise for a row of blocks. In a heap graph, those of bucket 0 have no stack. */
static inline uint32_t build_find_row_bucket(const dump *loaded, const buckets *table, uint64_t id)
{
	return loaded->meta.graph && id == 0 ? BUCKET_NONE : build_find_bucket(table, id);
}

/* Makes the entries add up to the dump's total: scales them down, or adds the rest as unknown. */
void build_match_total(memory_ledger *ledger);
