/* Stops all the threads of a process at once, at a moment when thread_stop.h allows it for each. */
#pragma once

#include "capture/stop/thread_stop.h"
#include "capture/sys/vector.h"

typedef struct {
	/* The caller sets these. proc is as for a tracee. */
	int proc;
	pid_t pid;
	pid_t spared[2]; /* Threads that are known to be waiting, and are left alone; or 0. */
	stop_rules rules;

	VECTOR(thread_stop) threads; /* Each is THREAD_STOPPED or THREAD_ENDED. */
} process_stop;

/*
 * Returns 0; EINPROGRESS if a thread is in a call that a stop would disturb, so that the caller
 * should try again later; EPERM if tracing is refused; ETIMEDOUT; or ENOMEM. Call
 * process_stop_end() whatever it returns.
 */
int process_stop_begin(process_stop *process);

void process_stop_end(process_stop *process);
