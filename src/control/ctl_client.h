/* The client's side of `dmprof ctl`. format/control.h has the protocol. */
#pragma once

#include "format/control.h"

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/*
 * Asks a process under the library to act, and waits for its answer. Returns a new string, which is
 * the dump's path for CONTROL_DUMP and otherwise empty; or NULL with an error, which is also the
 * result if no answer comes in time.
 */
char *ctl_send(pid_t pid, control_action action, GError **error);

/* Sends CONTROL_START with a sampling gap: 1 for every block, or 0 for the process's own. */
bool ctl_start(pid_t pid, uint64_t sample_bytes, GError **error);

/*
 * Whether a process has the runtime's thread. If *pid is `dmprof record`, it becomes the command.
 */
bool ctl_find_server(pid_t *pid);

/* Waits a few seconds for the runtime's threads to end, and returns whether they have. */
bool ctl_await_detach(pid_t pid);

/* Returns a process's RSS, or 0 if it is gone. */
uint64_t ctl_resident_bytes(pid_t pid);

/* Returns how long a process may take over a dump, which is longer the more memory it has. */
int ctl_seconds_to_wait(pid_t pid);
