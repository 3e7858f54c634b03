/* Reads the PID argument of the commands that act on a running process. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* 0 with ERROR_USAGE if it is none. */
pid_t process_id_parse(const char *text, GError **error);
