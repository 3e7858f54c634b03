/* Reads and changes the files of a recording, for recorded_heap.h. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/*
 * Returns the address_ranges of a dump that hold no roots, and the name of its allocator. They are
 * dmprof's and the allocators', but a built-in allocator's only if all its blocks are recorded.
 */
GArray *recorded_files_read_ranges(const char *path, bool is_exact, char **allocator,
				   GError **error);

/*
 * Writes the dump at path again, with these keys of META and this section in place of those of any
 * scan. folder is as for recorded_heap_snapshot(). Returns the new dump's path.
 */
char *recorded_files_write(const char *path, const char *keys, const char *section,
			   const char *folder, GError **error);
