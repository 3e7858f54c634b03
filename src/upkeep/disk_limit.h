/* Decides when a folder is thinned for record --max-disk, and warns if that is not enough. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct disk_limit disk_limit;

/*
 * Borrows folder, and thins what earlier recordings have left there. A forked child may use the
 * limit too, and only one of the two processes will warn.
 */
disk_limit *disk_limit_new(const char *folder, uint64_t limit_bytes, GError **error);
void disk_limit_free(disk_limit *limit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(disk_limit, disk_limit_free)

/* Thins the folder if need be, and returns the milliseconds until that should be done again. */
int disk_limit_thin(disk_limit *limit);

/* Likewise when no later pass would make up for this one. */
void disk_limit_thin_last(disk_limit *limit);

/* Goes on thinning for as long as a process of the folder is being recorded. */
void disk_limit_stay_with_daemons(disk_limit *limit);
