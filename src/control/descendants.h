/* Finds the processes that another has started, and those that they have. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <sys/types.h>

/* Returns a new array of pid_t, without the process itself and without the caller. */
GArray *descendants_list(pid_t ancestor);

/* Returns a process's resident bytes that no file backs, or 0 if it is gone. */
uint64_t descendants_own_bytes(pid_t pid);
