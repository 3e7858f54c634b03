/* Decides when a folder is thinned for record --max-disk, and warns if that is not enough. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct disk_keeper disk_keeper;

/*
 * Borrows folder, and thins what earlier recordings have left there. A forked child may use the
 * keeper too, and only one of the two processes will warn.
 */
disk_keeper *disk_keeper_new(const char *folder, uint64_t limit_bytes, GError **error);
void disk_keeper_free(disk_keeper *keeper);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(disk_keeper, disk_keeper_free)

/* Thins the folder if need be, and returns the milliseconds until that should be done again. */
int disk_keeper_thin(disk_keeper *keeper);

/* Likewise when no later pass would make up for this one. */
void disk_keeper_thin_last(disk_keeper *keeper);

/* Goes on thinning for as long as a process of the folder is being recorded. */
void disk_keeper_stay_with_daemons(disk_keeper *keeper);
