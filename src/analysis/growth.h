/*
 * Judges each row of a series. Rows are sorted by the bytes that they gained, and those that are
 * still rising come first unless their gain is a trifle beside another's.
 */
#pragma once

#include "analysis/growth_times.h"
#include "analysis/replacement.h"
#include "query/group.h"
#include "query/series.h"

typedef struct {
	/*
	 * Its amount and resident bytes are those of the last dump that counts, and its rows are
	 * growth_rows too. Its caller is that of its change or, unless has_moved, of its size.
	 */
	group sum;
	double lowest_bytes, highest_bytes;
	size_t highest_dump; /* An index into the run's dumps. */
	trend trend;         /* Flat unless there are verdicts. */
	bool has_moved;
	bool is_loading; /* Most of what it gained is code that was being loaded. */
	/* The kind that it gained most of late; if it is not rising, the kind that it held most. */
	memory_kind kind; /* KIND_COUNT for a row that is outside the ledger. */
	/* The rest is private. */
	GArray *cells;
	double weight; /* Rows are sorted by this. It is 0 if the row is flat and holds no rise. */
	bool holds_rise; /* A row at some level below it is rising. */
} growth_row;

typedef struct {
	const time_series *sums;
	/* The process's age at each dump that was offered, its shutdown included. */
	double *seconds;
	size_t count;
	growth_times times; /* Those of the dumps that count. */
	bool has_verdicts;  /* False while they are too few. */
	growth_row *total;
	/* Its rows are page tables and open files that change. They are no part of the total. */
	growth_row *outside;
	/* The rest is private. */
	uint32_t *slots, *counted_slots;
	replacement replaced;
} growth;

/*
 * Judges the series by those of the offered dumps, from series_choose_dumps, that it has. A row
 * that swings by less than least_bytes is taken as flat, which saves time. The result borrows the
 * series, to which dumps may be added, but which must not be trimmed.
 */
growth *growth_judge(const time_series *sums, const run *files, const GArray *offered,
		     double least_bytes);
void growth_free(growth *found);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(growth, growth_free)

/*
 * Reads the dumps that count, from the index first on, into each of count series. Returns their
 * indexes, for growth_judge, and the ledger of the last. Fails if they are too few. The ledgers are
 * read for the first series's value. rules and progress may be NULL.
 */
GArray *growth_read(run_profile *profile, size_t first, const policy *rules,
		    time_series *const *all, size_t count, memory_ledger **last,
		    void (*progress)(const char *what, size_t done, size_t total), GError **error);

/* Returns a new array with a row's amount at each of found->seconds. */
double *growth_amounts(const growth *found, const growth_row *row);

/* Finds the indexes of the two dumps whose difference in a row is nearest to its trend's gain. */
void growth_find_gain(const growth *found, const growth_row *row, size_t *from, size_t *to);

static inline const growth_row *growth_row_at(const growth_row *parent, size_t index)
{
	return (const growth_row *)group_row(&parent->sum, index);
}

/*
 * At every level, replaces the rows after the first top, and flat ones unless keeps_flat, with one
 * GROUP_OTHERS. A top of 0 is no limit.
 */
void growth_keep_top(growth *found, size_t top, bool keeps_flat);
