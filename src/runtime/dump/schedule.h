/*
 * Decides when to dump without being asked: as time passes, and as memory grows. A process can be
 * killed at any moment, so the last dump is kept close behind its RSS, and closer still near the
 * memory limit of its control group. Only the thread that dumps may call these.
 */
#pragma once

#include <stdint.h>

/* Takes a dump, or writes checkpoints, if that is due. Returns the nanoseconds until the next call.
 */
uint64_t schedule_run(void);

/* Takes the dump that a thread is waiting for in peak_catch(), if there is one. */
void schedule_take_peak(void);

/* Notes RSS, and takes a dump if it has grown enough. schedule_run() does this too. */
void schedule_follow_growth(void);

void schedule_after_fork(void);
