/*
 * Gives each line of a script that a stack passes through a made-up address, which stands for it in
 * the stack tree. Any thread may add one without a lock; two that race may get different addresses.
 */
#pragma once

#include "capture/sys/output.h"
#include "runtime/core/runtime.h"

/* Returns the address for a line of a function. It copies the names. Returns 0 if there is no room.
 */
uint64_t script_frame_address(const char *function, const char *file, uint32_t line);

/* Writes a script line of a .names file for each frame that is not on disk yet. */
void script_frames_write_names(output *out, uintptr_t interpreter);

/* Marks every frame as not on disk, for the new run of a forked child. */
void script_frames_clear_marks(void);
