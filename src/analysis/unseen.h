/*
 * The memory that a claim does not cover. A total counts every page, but "this component holds so
 * much" and "nothing is lost" rest on recorded blocks, and some memory is in none.
 */
#pragma once

#include "ledger/closed_heaps.h"

typedef enum {
	UNSEEN_COLLECTED,  /* A language runtime's heap, or another of its areas. */
	UNSEEN_BUILT_IN,   /* The heap of a known allocator that is linked into a module. */
	UNSEEN_UNKNOWN,    /* Mappings that were made by raw system calls. */
	UNSEEN_UNRECORDED, /* Blocks and mappings from a time when none were recorded. */
	/* One function's mappings, which are probably an allocator's because they are: */
	UNSEEN_RESERVED,      /* large and mostly empty; */
	UNSEEN_FILLED_LATE,   /* or filled long after they were made. */
	UNSEEN_MANY_MAPPINGS, /* One function's, which may be an allocator's chunks or a leak. */
	UNSEEN_FEW_MAPPINGS,  /* One function's, which it seems to use itself. */
	UNSEEN_PYTHON,        /* Objects that the collector's own lists keep reachable. */
	/* Where dmprof gave up detail to bound its own memory; see unseen_by_bound(). */
	UNSEEN_SHORT_STACKS,
	UNSEEN_SAMPLED_OUT,
} unseen_cause;

/* A claim is given as the set of the causes that limit it. */
#define UNSEEN(cause) (1U << (cause))
enum {
	/* That a component holds no more than its rows do. */
	CLAIM_OWNERS =
		UNSEEN(UNSEEN_COLLECTED) | UNSEEN(UNSEEN_BUILT_IN) | UNSEEN(UNSEEN_UNRECORDED),
	/* That every block was recorded. */
	CLAIM_EXACT = CLAIM_OWNERS | UNSEEN(UNSEEN_UNKNOWN) | UNSEEN(UNSEEN_RESERVED) |
		      UNSEEN(UNSEEN_FILLED_LATE),
	/* That no more blocks are lost than a scan found. */
	CLAIM_NO_LOST_BLOCKS = CLAIM_EXACT | UNSEEN(UNSEEN_MANY_MAPPINGS) | UNSEEN(UNSEEN_PYTHON),
	/* That no memory is lost at all. */
	CLAIM_NOTHING_LOST = CLAIM_NO_LOST_BLOCKS | UNSEEN(UNSEEN_FEW_MAPPINGS),
};

enum {
	/* Any program has small mappings, so less than this counts only in a recognized heap. */
	UNSEEN_LEAST_BYTES = 2 << 20,
};

typedef struct {
	unseen_cause cause;
	/* From intern(): the heap, allocator or function; or NULL. */
	const char *name;
	const closed_heap *heap;  /* A built-in allocator's, or NULL. */
	const runtime_area *area; /* With UNSEEN_COLLECTED. */
	int64_t size_bytes;
	/* Of mappings only. The bucket and the component are those of the largest. */
	uint64_t virtual_bytes, mapping_count;
	uint32_t bucket;
	const char *component;
	bool is_at_peak; /* The size is from the peak, and was less by the time of the scan. */
} unseen_part;

/*
 * Returns a new array of unseen_part, largest first: what limits a claim about a ledger, in a value
 * that counts pages. It may read a few earlier dumps of the run.
 */
GArray *unseen_find(const memory_ledger *ledger, value_id value, unsigned claim);

/*
 * Likewise for a claim about one process's scan. A runtime may unmap its whole heap before the scan
 * at exit, so heaps count with their size at the peak, if that came earlier.
 */
GArray *unseen_by_scan(const memory_ledger *scan, unsigned claim);

/*
 * Adds up the memory whose stacks were shortened, other than that of a component, which may be
 * NULL.
 */
int64_t unseen_in_short_stacks(const memory_ledger *ledger, value_id value, const char *component);

/*
 * Returns a new array of what a component could hold beyond its held_bytes, because dmprof gave up
 * detail. needs_stacks is whether the component is told by its stacks.
 */
GArray *unseen_by_bound(const memory_ledger *ledger, const char *component, int64_t held_bytes,
			bool needs_stacks);

static inline const unseen_part *unseen_at(const GArray *parts, size_t index)
{
	return &g_array_index(parts, unseen_part, index);
}

/* Tells whether a part is a heap or one function's mappings, and not memory of unknown origin. */
static inline bool unseen_is_mapped(const unseen_part *part)
{
	return part->heap || part->area || part->bucket != BUCKET_NONE;
}

int64_t unseen_sum(const GArray *parts);

/* Returns a phrase such as "38.1 MiB in [V8 heap] and 3.0 MiB in ...". There must be a part. */
char *unseen_describe(const GArray *parts);
