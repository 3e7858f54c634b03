/* The heap graphs that `why` takes of a service's largest processes, before and after it watches.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Given the paths of a snapshot of each process, returns a new array of the pid_t to be read. */
GArray *why_heaps_choose(const GPtrArray *paths);

/*
 * Writes a heap graph of each process into folder. If joins_recordings is set, that of a process
 * which is being recorded goes into its recording instead. One that cannot be read is passed over.
 */
void why_heaps_read(const GArray *pids, const char *folder, uint64_t max_pause,
		    bool joins_recordings);
