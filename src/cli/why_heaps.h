/* Chooses the processes of a service whose heaps `why` reads. */
#pragma once

#include <glib.h>

/* Given the paths of a snapshot of each process, returns a new array of the pid_t to be read. */
GArray *why_heaps_choose(const GPtrArray *paths);
