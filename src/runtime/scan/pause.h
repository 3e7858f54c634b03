/*
 * Stops the program's threads with ptrace, and reads their registers. Unlike a signal, that runs no
 * handler and cannot be blocked. Only a process of our own that shares the program's memory may
 * call these, since a thread cannot trace the threads of its own process.
 */
#pragma once

#include "capture/stop/process_stop.h"
#include "runtime/scan/registers.h"

typedef struct {
	pid_t tid;
	uintptr_t sp; /* The lowest address in use. */
	uintptr_t thread_pointer;
	size_t first_word, word_count;
	char name[16];
} paused_thread;

typedef struct {
	/* The caller sets these. */
	int proc;                       /* A descriptor of /proc. */
	pid_t pid, own_tid;             /* own_tid is the thread that asks, which is left out. */
	const thread_registers *sender; /* A thread that waits, and need not be stopped; or NULL. */

	VECTOR(paused_thread) threads;
	VECTOR(uintptr_t) words; /* The threads' registers. */
	process_stop stop;
	bool has_passed_filter;
} pause_state;

/*
 * Stops every thread. Returns as process_stop_begin(), or ENOSYS if a seccomp filter forbids
 * tracing. Call pause_end() whatever it returns.
 */
int pause_begin(pause_state *pause);

/* Lets the threads go on. */
void pause_end(pause_state *pause);

/* Fills in the threads' names. Any process may call it, after pause_end(). */
void pause_read_names(pause_state *pause);
