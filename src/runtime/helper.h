/*
 * The runtime's one thread. It takes every dump, so that a dump needs none of the program's stack
 * or descriptors, and it lets an idle process be dumped and steered. Where it cannot run, the
 * thread that asks does the work. Callers are busy, in the sense of thread.h.
 */
#pragma once

#include "capture/run_files.h"
#include "runtime/runtime.h"

typedef enum {
	REQUEST_DUMP,
	REQUEST_PEAK,  /* A dump if one is due. Returns once memory may fall, before the files are
			  whole. */
	REQUEST_LAST,  /* A dump if there is a reason, and then no more. */
	REQUEST_GO_ON, /* It was not the last after all. */
	REQUEST_EVENTS,
	REQUEST_STOP,
} request_type;

typedef struct {
	request_type type;
	const char *reason;
} request;

/* Waits for the work. Returns an error number, or 0. */
int helper_request(const request *asked);

/* Ends the thread until helper_resume(). False if there is nothing to resume. */
bool helper_suspend(void);

/* Starts the thread, unless another caller still has it suspended. */
void helper_resume(void);

void helper_after_fork(void);

/* Makes the thread look at its schedule again. */
void helper_wake(void);

/* The handler for the user's dump signal. */
void helper_note_signal(int number);
