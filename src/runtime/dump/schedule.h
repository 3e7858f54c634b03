/*
 * Takes the readings for runtime/track/plan.h and runtime/dump/bound.h, and the dumps that the plan
 * decides on. Only the thread that dumps may call these.
 */
#pragma once

#include <stdint.h>

/*
 * Takes a dump, or writes checkpoints, if that is due. Returns the nanoseconds until the next call.
 */
uint64_t schedule_run(void);

/* Takes the dump that a thread is waiting for in peak_catch(), if there is one. */
void schedule_take_peak(void);

/* Memory is about to fall: takes a dump if it is at a new high. Returns an error number, or 0. */
int schedule_follow_fall(void);

/* Notes RSS, keeps to the bound, and takes a dump after enough growth, as schedule_run() does. */
void schedule_follow_growth(void);

void schedule_after_fork(void);
