/* Removes dumps from a folder that is being recorded to, so that it stays within a size. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Makes the file THINNING_LOCK_NAME. Call it before the recording begins. */
bool thinning_prepare(const char *folder, GError **error);

/* Returns, at little cost, a size that the recordings in the folder do not exceed on disk. */
uint64_t thinning_most_bytes(const char *folder);

/* Tells whether recordings of this size are to be thinned. */
bool thinning_is_near(uint64_t used_bytes, uint64_t limit_bytes);

/*
 * If the folder's recordings take most of limit_bytes on disk, removes the dumps that are least
 * missed. Other files are neither counted nor removed. Fails if what has to stay takes more than
 * the limit, or cannot be written. If another process is thinning the folder, and still is after
 * wait_seconds, this leaves the work to it.
 */
bool thinning_run(const char *folder, uint64_t limit_bytes, unsigned wait_seconds, GError **error);

/* Tells whether a process of the folder is still being recorded. */
bool thinning_has_writers(const char *folder);
