/* Opens files whose names come from a run, and so may be anything. */
#pragma once

#include <glib.h>
#include <signal.h>

/*
 * A descriptor for reading path, or -1 with errno. Anything but a regular file is refused
 * unopened. If root is not NULL, path and its links are resolved as if root were "/".
 */
int file_open_regular(const char *root, const char *path);

/* Maps what file_open_regular() opens; NULL with errno if it cannot. */
GBytes *file_map_regular(const char *path);

/* Puts a whole file, for its owner alone, in place of whatever is at path, even a link. */
gboolean file_replace(const char *path, const char *contents, size_t size_bytes, GError **error);

/* In its scope, a write past `ulimit -f` fails with EFBIG instead of ending the process. */
typedef struct sigaction file_size_guard;
file_size_guard file_size_guard_begin(void);
void file_size_guard_end(file_size_guard *guard);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(file_size_guard, file_size_guard_end)
