/*
 * Lists the programs that run without the library, or can write nothing to the run's folder, so
 * that a run never looks complete without them. A note is left in a page that a process shares with
 * the one that it was forked from, and with all its relatives. One of those that can write then
 * makes a .status file from it.
 */
#pragma once

#include <sys/types.h>

typedef enum {
	UNRECORDED_NONE,
	UNRECORDED_ERROR, /* It cannot write to the folder, or cannot load the library. */
	UNRECORDED_ENVIRONMENT,
	UNRECORDED_STATIC,
	UNRECORDED_FOREIGN,
	UNRECORDED_PRIVILEGED,
} unrecorded_cause;

/* Maps the shared page. Call it once, from the constructor. */
void unrecorded_start(void);

/* Notes the caller or its child. error goes with UNRECORDED_ERROR. It is safe after vfork. */
void unrecorded_note(const char *program, pid_t pid, unrecorded_cause cause, int error);

/* Makes a .status file for each note. Only the thread that dumps may call it. */
void unrecorded_write(void);
