/*
 * Follows each row of a grouping over a run's dumps, and judges its trend. The profiler's memory
 * and lazily freed pages are left out. Rows are sorted by the bytes that they gained, and those
 * that are still rising come first unless their gain is a trifle beside another's.
 */
#pragma once

#include "analysis/growth_times.h"
#include "ledger/group.h"
#include "ledger/profile.h"

#define GROWTH_PAGE_TABLES "[page tables]"

typedef struct {
	const char *name;       /* From intern(); NULL for the root. */
	int64_t resident_bytes; /* At the last time. */
	double *bytes;          /* The ledgers' value, at each of the times. */
	double lowest_bytes, highest_bytes;
	trend trend;
	const char *
		caller; /* The main caller of its change or, if it is flat, of its size; or NULL. */
	/* The kind that it gained most of late; if it is not rising, the kind that it held most. */
	memory_kind kind;           /* KIND_COUNT for a row that is outside the ledger. */
	GPtrArray *rows;            /* Of growth_row; empty at the innermost level. */
	struct growth_tally *tally; /* Private. */
} growth_row;

typedef struct {
	growth_times times;
	memory_ledger *last; /* The ledger of the last dump that counts. */
	growth_row *total;
	/* Its rows are page tables and open files that change. They are no part of the total. */
	growth_row *outside;
} growth;

/*
 * Reads the dumps from the profile's chosen one on, and fails if they are too few. rules and
 * progress may be NULL. The result borrows the profile.
 */
growth *growth_read(run_profile *profile, const nesting *levels, const policy *rules,
		    void (*progress)(const char *what, size_t done, size_t total), GError **error);
void growth_free(growth *found);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(growth, growth_free)

/*
 * At every level, replaces the rows after the first top, and flat ones unless keeps_flat, with one
 * GROUP_OTHERS. A top of 0 is no limit.
 */
void growth_keep_top(growth *found, size_t top, bool keeps_flat);

/*
 * Takes the lazily freed pages out of a ledger, and returns its sums without the profiler's memory.
 * lazy_free gets the sums of what was taken out, or NULL if there was none.
 */
group *growth_add_up(memory_ledger *ledger, const nesting *levels, group_label *label, void *data,
		     group **lazy_free);

/*
 * Returns the change that explains a row's trend, or NULL if it has none: for a row that is still
 * rising the one since growth_times_late, because start-up may have added more than a leak has yet;
 * and otherwise the one since the first time. Either may be NULL.
 */
const group *growth_find_change(trend found, const group *change, const group *late_change);
