/* What the environment asked of the runtime when the process began. */
#pragma once

#include "runtime/runtime.h"

#include <limits.h>

typedef struct {
	char folder[PATH_MAX]; /* Absolute. Empty if nothing is to be written. */
	const char *run_name;  /* From HEAPPROFILE, or NULL. */
	bool has_interval, has_seed;
	uint64_t interval_nanoseconds, sample_bytes, seed;
	int signal_number;
	bool thread_names, paused, no_children, no_thread, checks_stacks, avoids_scan;
	const char *bad_entry; /* NAME=VALUE that could not be read, or NULL. */
} runtime_settings;

extern INTERNAL runtime_settings settings;

/* Safe before libc's own initialization. In a setuid program, it finds nothing. */
void settings_read(void);
