/* The client's side of `dmprof ctl`. format/control.h has the protocol. */
#pragma once

#include "format/control.h"

#include <glib.h>
#include <sys/types.h>

/*
 * Asks a process under the library to act, and waits for its answer. Returns a new string, which is
 * the dump's path for CONTROL_DUMP and otherwise empty; or NULL with an error, which is also the
 * result if no answer comes in time.
 */
char *ctl_send(pid_t pid, control_action action, GError **error);
