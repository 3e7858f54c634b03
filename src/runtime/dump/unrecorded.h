/*
 * Lists the children that can write nothing to the run's folder, so that a run never looks complete
 * without them. Such a child leaves a note in a page that it shares with the process that it was
 * forked from, and with all its relatives. One of those that can write then makes a .status file
 * for it.
 */
#pragma once

/* Maps the shared page. Call it once, from the constructor. */
void unrecorded_start(void);

/* Notes that the calling process cannot write, for this error number. Safe in the child of vfork.
 */
void unrecorded_note(const char *program, int error);

/* Makes a .status file for each note. Only the thread that dumps may call it. */
void unrecorded_write(void);
