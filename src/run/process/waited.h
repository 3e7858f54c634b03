/*
 * Tells how a process ended that could not take a last dump, from the status that its parent got
 * from wait(2). That parent is either a recorded process or `dmprof record`, which also saves any
 * exit status other than 0.
 */
#pragma once

#include "run/process/process.h"

/* Sets the ending of each such process whose parent is one of parents, or was `dmprof record`. */
void waited_resolve(const GPtrArray *processes, const GPtrArray *parents);

/*
 * For `dmprof record`: saves its child's status as PREFIX.wait, if need be. A failure is a warning.
 */
void waited_save(const GPtrArray *processes, pid_t child, int wait_status);
