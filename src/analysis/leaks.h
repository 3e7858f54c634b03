/* What the scans of one process, or of all of a service's, found to be lost or held. */
#pragma once

#include "analysis/unseen.h"
#include "query/group.h"

typedef struct {
	const run *asked; /* The process or service that was asked about. */
	/*
	 * Of memory_ledger, one of each for each process: its scan's, its lost structures', and
	 * that of an earlier scan which shows its holders better, or NULL.
	 */
	GPtrArray *ledgers, *lost, *holding;
	GPtrArray *profiles; /* Those that were opened for them. */
	GPtrArray *gaps;     /* Of char *: sentences on what the scans do not cover. */
} leaks;

typedef enum {
	LEAKS_OF_CHOICE,
	LEAKS_WITH_LIVE_HOLDERS, /* Take holders from leaks_live_scan, where there is one. */
	LEAKS_OF_EVERY_PROCESS,  /* Read every scanned process that fits the user's request. */
} leaks_scope;

/*
 * Returns the last scan of a process that was still running, if its last scan of all came after it
 * had freed most of its heap to exit, or if that one has a graph of about as much. Otherwise
 * returns NULL.
 */
const process_dump *leaks_live_scan(const process *one);

/*
 * Tells whether a process that was not asked about could hide a loss if it has no scan: it was
 * large, or nothing shows how large it became.
 */
bool leaks_needs_scan(const process *one);

/* Opens the run of the dump at path. */
typedef run_profile *leaks_opener(const void *data, const char *path, GError **error);

/*
 * Reads the dump that was chosen for a profile, if it is scanned and the user asked for it; and
 * otherwise the last scan of each of the chosen processes. Fails if none of them has a scan.
 * Borrows the profile. rules may be NULL.
 */
leaks *leaks_read(run_profile *profile, const policy *rules, leaks_scope scope, leaks_opener *open,
		  const void *data, GError **error);
void leaks_free(leaks *found);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(leaks, leaks_free)

/* These add up bytes as requested: of the lost structures, and of all other blocks by holder. */
group *leaks_group_lost(const leaks *found, const nesting *levels);
group *leaks_group_held(const leaks *found);

/* Like leaks_group_lost, for the process at an index. */
group *leaks_group_lost_by(const leaks *found, size_t index, const nesting *levels);

/* Returns how many bytes the scans could not judge, for a claim of unseen.h. */
int64_t leaks_unseen_bytes(const leaks *found, unsigned claim);
