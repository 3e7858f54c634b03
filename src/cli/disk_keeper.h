/* The process that thins a folder for record --max-disk. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct disk_keeper disk_keeper;

/* Call it before any thread is started. */
disk_keeper *disk_keeper_start(const char *folder, uint64_t limit_bytes, GError **error);

/* Waits for a last thinning. If a daemon is still recorded, the keeper stays until that ends. */
void disk_keeper_finish(disk_keeper *keeper);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(disk_keeper, disk_keeper_finish)
