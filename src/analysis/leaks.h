/* What the scans of one process, or of all of a service's, found to be lost or held. */
#pragma once

#include "ledger/profile.h"
#include "query/group.h"

typedef struct {
	const run *asked; /* The process or service that was asked about. */
	/* Of memory_ledger, one of each for each process: its dump's, and its lost structures'. */
	GPtrArray *ledgers, *lost;
	GPtrArray *profiles; /* Those that were opened for them. */
	GPtrArray *gaps;     /* Of char *: sentences on what the scans do not cover. */
} leaks;

/* Opens the run of the dump at path. */
typedef run_profile *leaks_opener(const void *data, const char *path, GError **error);

/*
 * Reads the dump that was chosen for a profile, if it is scanned and the user asked for it; and
 * otherwise the last scan of each of the chosen processes. Fails if none of them has a scan.
 * Borrows the profile. rules may be NULL.
 */
leaks *leaks_read(run_profile *profile, const policy *rules, leaks_opener *open, const void *data,
		  GError **error);
void leaks_free(leaks *found);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(leaks, leaks_free)

/* These add up bytes as requested: of the lost structures, and of all other blocks by holder. */
group *leaks_group_lost(const leaks *found, const nesting *levels);
group *leaks_group_held(const leaks *found);
