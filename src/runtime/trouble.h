/* The runtime's few words to the user. They go to stderr only while it is the one we began with. */
#pragma once

void trouble_start(void);

/* Prints "dmprof: PROGRAM[PID]: WHAT[ SUBJECT][: ERROR]". subject may be NULL, and error 0. */
void trouble_say(const char *what, const char *subject, int error);

/* The same, but only for the process's first trouble, which later dumps are also marked with. */
void trouble_report(const char *what, const char *subject, int error);

/* What was reported, or NULL. */
const char *trouble_reported(void);

/* Prints what the helper thread could not. */
void trouble_flush(void);

void trouble_after_fork(void);
