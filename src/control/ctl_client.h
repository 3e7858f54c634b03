/* Asks a process under the library to do something, and waits for its answer. */
#pragma once

#include "format/control.h"

#include <glib.h>
#include <sys/types.h>

/* Returns the answer's text: a dump's path, and otherwise nothing. */
char *steer_process(pid_t pid, control_action action, GError **error);
