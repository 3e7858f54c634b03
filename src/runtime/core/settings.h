/* What the environment asked of the runtime when the process began. */
#pragma once

#include "runtime/core/runtime.h"

#include <limits.h>

typedef struct {
	char folder[PATH_MAX];   /* Absolute. Empty if nothing is to be written. */
	char run_name[NAME_MAX]; /* From HEAPPROFILE. If it is empty, the program's name is used. */
	bool has_interval, has_seed;
	uint64_t interval_nanoseconds, sample_bytes, seed;
	int signal_number;
	bool thread_names, no_script_frames, paused, no_children, no_thread, checks_stacks,
		avoids_scan, finds_leaks;
	const char *bad_entry; /* NAME=VALUE that could not be read, or NULL. */
	/* The text of the two variables that are rewritten in the environment, for children. */
	char folder_entry[PATH_MAX], no_children_entry[64];
} runtime_settings;

extern INTERNAL runtime_settings settings;

/* Fills settings. It is safe before libc is initialized. A setuid program gets no settings. */
void settings_read(void);
