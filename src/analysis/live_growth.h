/*
 * Follows the rows of one dimension over a run that is still growing. It reads each dump once and
 * keeps only its sums, and it reads in slices of time, so that its caller can stay responsive. The
 * verdicts are those of growth.h.
 */
#pragma once

#include "analysis/growth_times.h"
#include "ledger/group.h"
#include "ledger/profile.h"

typedef struct {
	double *amounts; /* At each time of the result. */
	trend trend;     /* Flat unless the result has verdicts. */
	bool has_moved;
	const char *caller; /* The main caller of that move, as in a growth_row; or NULL. */
	double variance, lazy_free_bytes; /* The highest at any time. */
} live_row;

/* The profiler's memory and lazily freed pages are left out. */
typedef struct {
	double *seconds; /* The process's age at each dump that was read, its shutdown included. */
	size_t count;
	bool has_verdicts; /* False while the dumps are too few. */
	live_row total;
	GHashTable *rows; /* From a name from intern() to its live_row. */
	char *problem;    /* Why a dump could not be read and is left out, or NULL. */
} live_result;

typedef struct live_growth live_growth;

/*
 * Borrows its arguments. label and data name the rows, as for group_ledger_labelled. The profile's
 * value must stay the same. rules may be NULL.
 */
live_growth *live_growth_new(run_profile *profile, const policy *rules, const nesting *level,
			     group_label *label, void *data);
void live_growth_free(live_growth *follower);

/* Notes that the profile has been updated, so that the result is to be made again. */
void live_growth_restart(live_growth *follower);

/* Tells whether the result is of the profile as it is now. */
bool live_growth_is_current(const live_growth *follower);

/* Reads at least one dump that it lacks, and more until the monotonic clock passes the deadline. */
void live_growth_read(live_growth *follower, int64_t deadline_microseconds);

/* Returns the latest result, or NULL before the first. It is valid until the next read. */
const live_result *live_growth_result(const live_growth *follower);
