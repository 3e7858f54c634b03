/*
 * Gives each line of a script that a stack passes through a made-up address, which stands for it in
 * the stack tree. Any thread may add one without a lock; two that race may get different addresses.
 */
#pragma once

#include "capture/sys/output.h"
#include "runtime/core/runtime.h"

/* Returns the one lasting copy of a function's or a file's name, or NULL if there is no room. */
const char *script_name(const char *text);

/* Returns the address for a line, or 0 if there is no room. The names are from script_name(). */
uint64_t script_frame_address(const char *function, const char *file, uint32_t line, bool is_own);

/* Whether a frame of any sort is a line of the user's own script. */
bool script_frame_is_own(uint64_t address);

typedef struct {
	const char *function, *file;
	uint32_t line;
	bool is_own;
} script_place;

/* If a frame of any sort is a line of a script, describes it and returns true. */
bool script_frame_find(uint64_t address, script_place *place);

/* Writes a line of a .names file for each frame that is not marked, and marks it. */
void script_frames_write_names(output *out, uintptr_t interpreter, uint32_t attempt);

/* Unmarks the frames that were written in this attempt at a dump, or in a later one. */
void script_frames_unmark(uint32_t attempt);
