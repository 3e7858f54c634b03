/* Reads the PID argument of the commands that act on a running process. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* Returns the process id that text spells, or 0 with an ERROR_USAGE. */
pid_t process_id_parse(const char *text, GError **error);

/* Tells whether an argument that may be a run or a PID is the latter: a number that no file has. */
bool process_id_is_meant(const char *text);
