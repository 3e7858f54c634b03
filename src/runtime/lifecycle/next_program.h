/*
 * Decides whether the library goes with a program that this process is about to run. Where it could
 * not be loaded, the loader would complain on the program's stderr or refuse to start it; and under
 * a seccomp filter that stopped the recording, it would get the program killed.
 */
#pragma once

#include "runtime/dump/unrecorded.h"

#include <stdbool.h>

typedef struct {
	const char *path;   /* NULL for the shell. */
	bool searches_path; /* A name with no slash is looked up in PATH. */
	char *const *environment;
	bool is_spawned; /* It will be a new process, and the call will tell whether it ran. */
} program_launch;

typedef struct {
	/* The entry for LD_PRELOAD, if the library must be taken out of it; or NULL. */
	char *const *unwanted_entry;
	const char *library;
	/*
	 * Why a program that could have been recorded will not be, or NULL; and the error number.
	 */
	const char *obstacle;
	int error;
	unrecorded_cause gap; /* Why the run will lack the program, if it was to be recorded. */
	int folder; /* A descriptor for the program to inherit, which the caller closes; or -1. */
} launch_plan;

/* It is safe in the child of vfork. */
launch_plan next_program_plan(const program_launch *launch);
