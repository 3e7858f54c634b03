/*
 * The runtime's messages to the user. They go to stderr, but only while that is still the file that
 * the process started with, so that none lands in a log or a socket that the program opened.
 */
#pragma once

#include <stdbool.h>

/* Like strerror(), without its translations and their locks. */
const char *diagnostics_describe(int error);

/* Notes which file stderr is. */
void diagnostics_start(void);

/* Forgets the first warning, and prints nothing more: a running server's log is not ours. */
void diagnostics_restart_silently(void);

/* Prints "dmprof: PROGRAM[PID]: WHAT[ SUBJECT][: ERROR]". subject may be NULL, and error 0. */
void diagnostics_print(const char *what, const char *subject, int error);

/*
 * Reports that the recording is degraded. Only the first warning of a process is printed, and later
 * dumps carry it in their Trouble key. what must be a string constant.
 */
void diagnostics_warn(const char *what, const char *subject, int error);

/* The same, but it prints nothing. Returns whether this is the first warning. */
bool diagnostics_mark(const char *what);

/* Returns the what of that first warning, or NULL. */
const char *diagnostics_first_warning(void);

/* Whether there is a message that the helper thread could not print. */
bool diagnostics_are_pending(void);

/* Prints that message. Call it from one of the program's threads. */
void diagnostics_flush(void);

void diagnostics_after_fork(void);
