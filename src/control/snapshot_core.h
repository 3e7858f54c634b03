/* Makes a dump from a core file. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Whether a path is that of a core file, even of one that cannot be read as it is. */
bool core_is_file(const char *path);

/*
 * Writes the dump into folder, which it makes if need be, and returns the dump's path. A later core
 * of the same process is the next dump of the same run. sysroot may be NULL.
 */
char *snapshot_core(const char *core, const char *sysroot, const char *folder, bool takes_samples,
		    GError **error);
