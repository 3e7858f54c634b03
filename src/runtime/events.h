/* Single events, on their way to the .events file: checkpoints, and slices of spans and tasks. */
#pragma once

#include "capture/sys/output.h"
#include "runtime/runtime.h"

#include <sys/types.h>

/* The first so many of each are kept, and the rest counted. */
enum {
	SLICE_LIMIT = 100000,
	CHECKPOINT_LIMIT = 1000000
};

void events_add_slice(pid_t tid, uint64_t begin, uint64_t end, uint32_t context);

bool events_have_checkpoints(void);

/* Whether events_write() would write anything. A slice waits until its context is on disk. */
bool events_are_waiting(uint32_t last_context);
void events_write(output *out, uint32_t last_context);

/* META's keys for what was dropped. */
void events_write_dropped(output *out);

void events_after_fork(void);
