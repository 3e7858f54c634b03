/*
 * A thread that ptrace stops: its registers, and the system call that it was waiting in. Calls such
 * as epoll_wait fail after any stop, so the tracer must have them made again.
 */
#pragma once

#include "capture/sys/system.h"

#include <sys/types.h>

typedef struct {
	long number; /* -1 if the thread is in no call. */
	uint64_t arguments[6];
	uintptr_t sp, pc; /* pc is the address after the call. */
	bool has_failed;  /* The stop has made it fail with EINTR, where most calls restart. */
} waiting_call;

typedef struct {
	/* The caller sets these. proc is a descriptor of /proc, or AT_FDCWD for the one at /. */
	int proc;
	pid_t pid, tid;

	waiting_call call;
	bool is_restarted; /* The registers have been wound back to the call's instruction. */
} tracee;

/* Sets thread->call to what /proc shows of a thread that is not stopped. */
void tracee_look(tracee *thread);

/* Asks a seized thread to stop. */
void tracee_interrupt(tracee *thread);

/* Reads a stopped thread's general registers, and sets thread->call. Returns false on failure. */
bool tracee_read(tracee *thread, uintptr_t registers[TRACED_WORDS]);

/* Has a call that has_failed made again, unless a signal's handler runs first. */
void tracee_restart_call(tracee *thread);

/* Lets the thread go on, with the signal that it had stopped for, or 0. */
void tracee_detach(tracee *thread, int signal_number);
