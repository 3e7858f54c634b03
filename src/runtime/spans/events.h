/*
 * Buffers the lines of the .events file. A checkpoint is a moment that the program named. A slice
 * is one span, or one stretch of a task's running, on one thread.
 */
#pragma once

#include "capture/sys/output.h"
#include "runtime/core/runtime.h"

#include <sys/types.h>

/* Events beyond these numbers are counted, but not kept. */
enum {
	SLICE_LIMIT = 100000,
	CHECKPOINT_LIMIT = 1000000
};

/* Keeps a slice. begin and end are the process's age. It takes no lock. */
void events_add_slice(pid_t tid, uint64_t begin, uint64_t end, uint32_t context);

/* Keeps a checkpoint with the heap's size and RSS. If the buffer is full, it waits for the disk. */
void events_add_checkpoint(const char *label, uint64_t extra);

/* Whether checkpoints are waiting to be written. */
bool events_have_checkpoints(void);

/* Whether events_write() would write anything. */
bool events_are_waiting(uint32_t last_context);

/* Writes the waiting events, but no slice whose context is after last_context, the last on disk. */
void events_write(output *out, uint32_t last_context);

/* Writes the keys of META that count the events which were not kept. */
void events_write_dropped(output *out);

void events_after_fork(void);
