/* Removes dumps from a folder that is being recorded to, so that it stays within a size. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Makes the file by which readers hold thinning off. Call it before the recording begins. */
bool thinning_prepare(const char *folder, GError **error);

/*
 * If the folder takes most of limit_bytes on disk, and is not being read, removes the dumps that
 * are least missed. Fails if what has to stay takes more than that, or cannot be written. It
 * gives readers wait_seconds to finish.
 */
bool thinning_run(const char *folder, uint64_t limit_bytes, unsigned wait_seconds, GError **error);

/* Tells whether a process of the folder is still being recorded. */
bool thinning_has_writers(const char *folder);
