/*
 * Opens the analyzer's input, and replaces the files that it keeps beside a run. A path that comes
 * from a run may lead to anything, and opening a FIFO or a device can block or have side effects,
 * so every such path goes through this file. It also keeps root from doing for a run's owner what
 * that user could not do: see paths.h for links, and authors.h for the paths that a run names.
 */
#pragma once

#include "base/users.h"

#include <glib.h>
#include <signal.h>
#include <stdbool.h>

#define FILE_GZIP_SUFFIX ".gz"

/*
 * Opens path for reading, without blocking. Returns -1 with errno on failure: EISDIR for a folder,
 * and EINVAL for a FIFO, a device or a socket, which is not opened at all. If root is not NULL,
 * path and its links are resolved as if root were "/".
 */
int file_open_regular(const char *root, const char *path);

/* Like file_open_regular(), for one of a run's own files. It notes the file's authors. */
int file_open_of_run(const char *path);

/*
 * Like file_open_regular(), for a path that a run names. named_by is the prefix of the run's files,
 * and each of their authors must be able to read path. It is NULL for a path of our own choosing.
 */
int file_open_named(const char *named_by, const char *root, const char *path);

/* Describes an errno of file_open_regular(). */
const char *file_strerror(int cause);

/*
 * For a file that the analyzer can do without. If errno says that file_open_regular() has just
 * refused a FIFO, a device or a socket, this warns of it, once for each path. It preserves errno.
 */
void file_warn_if_special(const char *root, const char *path);

/*
 * Returns the contents of a regular file, decompressed if it is gzipped. The error is "PATH:
 * cause", and is an ERROR_CUT if the compressed data ends too soon.
 */
GBytes *file_read(const char *path, GError **error);

/* Like file_read(), and gives the user whose contents they are. It reads no pinned file. */
GBytes *file_read_owned(const char *path, file_user *owner, GError **error);

/*
 * Holds the contents of files. Until the pins are freed, file_read() and file_exists() answer from
 * them, whatever becomes of the files. Only one thread may read files meanwhile.
 */
typedef struct file_pins file_pins;
file_pins *file_pins_new(void);
void file_pins_free(file_pins *pins);

/* Returns false if there is no such file. Any other error is left for file_read() to find. */
bool file_pins_add(file_pins *pins, const char *path);

bool file_exists(const char *path);

/* Like file_read(), but it also reads a pipe. Use it only for a path that the user typed. */
GBytes *file_read_argument(const char *path, GError **error);

/*
 * Like file_read(), for a file that the analyzer saved beside a run, and that may since have been
 * gzipped. Returns NULL if it cannot be opened. It also returns NULL, with a warning, for what is
 * not a regular file, and for another user's link to a file that they cannot read.
 */
GBytes *file_read_saved(const char *path);

/* Returns a copy of path, with FILE_GZIP_SUFFIX added if only the file of that name exists. */
char *file_or_gzipped(const char *path);

/* Returns a copy of name without FILE_GZIP_SUFFIX at its end. */
char *file_name_unzipped(const char *name);

/* Atomically puts a file with mode 0600 in place of whatever is at path. No link is followed. */
gboolean file_replace(const char *path, const char *contents, size_t size_bytes, GError **error);

/* Likewise, and gives the file to owner. */
gboolean file_replace_for(const file_user *owner, const char *path, const char *contents,
			  size_t size_bytes, GError **error);

/* Removes a file, unless another user's link leads to a folder that is not that user's. */
bool file_remove(const char *path);

/*
 * Takes an advisory lock, LOCK_SH or LOCK_EX, on a folder until the variable leaves its scope. If
 * the lock is still held by another process after five seconds, it goes on without it.
 */
typedef int folder_lock;
folder_lock folder_lock_take(const char *folder, int operation);
void folder_lock_release(folder_lock lock);
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(folder_lock, folder_lock_release, -1)

/* In the guard's scope, a write past `ulimit -f` fails with EFBIG instead of ending the process. */
typedef struct sigaction file_size_guard;
file_size_guard file_size_guard_begin(void);
void file_size_guard_end(file_size_guard *guard);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(file_size_guard, file_size_guard_end)
