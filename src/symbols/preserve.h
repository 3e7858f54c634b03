/* Looks a recording's addresses up as it ends, while its binaries are still the recorded ones. */
#pragma once

#include "run/process/process.h"

/* Whether a process has written a dump since that Unix time, and so is not an older recording's. */
bool preserve_is_recent(const process *found, double since_seconds);

/*
 * Saves the names and lines of every recent process in the folder's SAVED_LINES_NAME. Each module
 * is read once, however many processes loaded it. Files that cannot be read are passed over.
 * sysroot and deleted_files are as in symbols_options.
 */
bool preserve_names(const char *folder, const char *sysroot, double since_seconds,
		    const GPtrArray *deleted_files, GError **error);

/*
 * Copies the perf map of every recent process in the folder into its run. With is_moved, a map is
 * also deleted from /tmp once its process is gone.
 */
bool preserve_perf_maps(const char *folder, const char *sysroot, double since_seconds,
			bool is_moved, GError **error);
