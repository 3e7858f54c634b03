/* Reads and changes the files of a recording, for recorded_heap.h. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Returns the address_ranges that a dump gives to dmprof or to the allocator, and that one's name.
 */
GArray *recorded_files_read_ranges(const char *path, char **allocator, GError **error);

/*
 * Writes the dump at path again, with these keys of META and this section in place of those of any
 * scan. folder is as for recorded_heap_snapshot(). Returns the new dump's path.
 */
char *recorded_files_write(const char *path, const char *keys, const char *section,
			   const char *folder, GError **error);
