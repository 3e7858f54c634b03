/* Dumps a process that runs without the library, from outside it. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* Writes a run of one dump into folder, and returns the dump's path. */
char *snapshot_take(pid_t pid, const char *folder, GError **error);
