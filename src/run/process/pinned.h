/*
 * Lets a command read a folder that is being thinned, for as long as it likes. The command holds
 * the contents of the files that it has listed, so that thinning never has to wait for it.
 */
#pragma once

#include "base/files.h"
#include "run/process/process.h"

/* This file tells readers that the folder may be thinned. Whoever thins it holds a lock on it. */
#define THINNING_LOCK_NAME "dmprof.lock"

/*
 * Pins the files of the listed processes, and drops from the list those that have been removed
 * since it was made. path is the folder, or a dump in it. Returns NULL, and does nothing, for a
 * folder that --max-disk has never been given.
 */
file_pins *pinned_take(process_list *list, const char *path);
