/* Dumps a process that runs without the library, from outside it. */
#pragma once

#include "capture/proc/cgroup.h"

#include <glib.h>
#include <sys/types.h>

typedef struct {
	const char *folder;
	uint64_t round;                /* The clock's reading when this round of snapshots began. */
	const cgroup_account *account; /* NULL for none. */
	bool reads_heap, takes_samples;
	uint64_t max_pause; /* In nanoseconds. */
} snapshot_round;

/*
 * Writes one dump into the round's folder, which it makes if need be, and returns the dump's path.
 * If the folder has snapshots of the same process, this is the next of their run. On failure it
 * returns NULL with an error, and sets *has_ended to whether the cause is that the process is gone,
 * or has no memory.
 */
char *snapshot_take(pid_t pid, const snapshot_round *round, bool *has_ended, GError **error);

/*
 * Lists a process that could not be read as stopped, so that no report takes the folder for
 * complete.
 */
void snapshot_note_missing(pid_t pid, const char *folder, const char *cause);
