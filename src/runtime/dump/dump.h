/*
 * Takes dumps: reads the process's memory, and writes the files. Only one thread at a time may call
 * these: the helper or, where there is none, the holder of LOCK_REQUESTS. Others send a request.
 */
#pragma once

#include "capture/run_files.h"
#include "runtime/core/runtime.h"

/*
 * Takes a dump with this Reason. Calls captured, unless it is NULL, once only the writing is left.
 * Returns an error number, or 0. If reading or writing fails, recording stops for good.
 */
int dump_take(const char *reason, void (*captured)(void));

/* Writes the checkpoints that are waiting. Returns an error number, or 0. */
int dump_flush_events(void);

/* Makes dump_take() refuse, or work again. A dump during exit or exec would be cut short. */
void dumps_hold(bool is_held);

/* Returns how many dumps this process has written. Any thread may ask. */
uint32_t dump_count(void);

/* In nanoseconds: when the last dump began; and how long it, all dumps and the timed ones took. */
typedef struct {
	uint64_t last_start, last_cost, all_cost, timed_cost;
} dump_times;

dump_times dump_times_so_far(void);

/* Writes the path of the newest .heap file. */
void dump_write_last_path(output *out);

/* Makes a forked child start a run of its own. */
void dump_after_fork(void);
