/*
 * Tells whether the OOM killer took a process. SIGKILL leaves no word of its sender, so the
 * evidence is the cgroup's: it was near its limit, and its count of OOM kills has risen since.
 */
#pragma once

#include "run/process/process.h"

/* Sets status.oom of each of a folder's processes. */
void oom_judge(const GPtrArray *processes);

/*
 * Saves the cgroup's present count as PREFIX.oom for each killed process that has none yet, so that
 * the verdict outlives the cgroup, and later kills do not change it. A failure is a warning.
 */
void oom_save_counts(const GPtrArray *processes);
