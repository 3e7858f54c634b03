/*
 * Lists the children that can write nothing to the run's folder, so that a run never looks complete
 * without them. Such a child leaves a note in a page that it shares with the process that it was
 * forked from, and with all its relatives. One of those that can write then makes a .status file
 * for it.
 */
#pragma once

#include <sys/types.h>

/* Maps the shared page. Call it once, from the constructor. */
void unrecorded_start(void);

/* Notes that the caller or its child cannot write, for this error number. Safe after vfork. */
void unrecorded_note(const char *program, pid_t pid, int error);

/* Makes a .status file for each note. Only the thread that dumps may call it. */
void unrecorded_write(void);
