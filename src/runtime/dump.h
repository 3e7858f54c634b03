/* Takes dumps. One thread at a time is here: the helper, or else the holder of LOCK_REQUESTS. */
#pragma once

#include "capture/run_files.h"
#include "runtime/runtime.h"

/* Calls captured, if it is not NULL, once only the writing is left. Returns an error number, or 0.
 */
int dump_take(const char *reason, void (*captured)(void));

/* Writes the checkpoints that are waiting. Returns an error number, or 0. */
int dump_flush_events(void);

/* While the image is ending, a dump would be cut short. */
void dumps_hold(bool is_held);

uint32_t dump_count(void);

typedef struct {
	uint64_t last_start, last_cost, all_cost, timed_cost; /* Nanoseconds. */
} dump_times;

dump_times dump_times_so_far(void);

void dump_write_last_path(output *out);

/* A child is a run of its own. */
void dump_after_fork(void);
