/*
 * Stops a thread with ptrace and lets it go on, so that the program cannot tell. The caller must be
 * in another process. There is one rule for the system call that the thread is in:
 *
 * - A call that the stop interrupts is made again, with what is left of its timeout.
 * - Where that cannot be done, the thread is not stopped, and the caller waits or gives up. That is
 *   so if the call may have done part of its work, or has a timeout that cannot be shortened.
 * - A running thread may turn out to have been in such a call. It then does the rest of the call's
 *   work before it counts as stopped.
 */
#pragma once

#include "capture/stop/timeout.h"

typedef struct {
	/*
	 * libc and libpthread. Unlike inlined calls, theirs do not use an argument's register
	 * again.
	 */
	address_range wrappers[2];
	bool may_renew_timeouts, may_cut_calls_short;
	uint64_t deadline; /* A timeout_now(), after which a thread is no longer waited for. */

	/* The threads that were lately found in a call that forbids a stop. It begins as zeros. */
	struct spared_thread {
		pid_t tid;
		uint64_t sleep_count, until;
	} spared[16];
} stop_rules;

typedef enum {
	THREAD_FREE,
	THREAD_STOPPING,
	THREAD_FINISHING, /* It is doing the rest of a call that the stop had cut short. */
	THREAD_STOPPED,
	THREAD_ENDED,
} stop_state;

typedef struct {
	tracee traced; /* The caller sets its first fields, and zeroes all the rest. */
	stop_state state;
	int signal_number; /* A signal of the program's that arrived first, and is passed on. */
	bool is_plain;     /* It stopped because we asked, and has done nothing since. */

	bool is_inside_call;
	thread_sleep sleep;
	uint64_t
		call_deadline; /* When its call's timeout ends, if that is to be shortened; or 0. */
} thread_stop;

/*
 * Looks at a thread without stopping it, and sets traced.call. Returns whether it may be stopped.
 */
bool thread_stop_is_harmless(thread_stop *thread, stop_rules *rules);

/*
 * Asks a thread to stop. Returns 0, also if it has ended; EINPROGRESS if the stop would not be
 * harmless now; or EPERM.
 */
int thread_stop_begin(thread_stop *thread, stop_rules *rules);

/*
 * Brings thread->state up to date without waiting. Returns false while the thread is worth waiting
 * for. One that stays THREAD_STOPPING, as in a hung disk read, is let go only when the caller ends.
 */
bool thread_stop_poll(thread_stop *thread, const stop_rules *rules);

/* Polls until that returns true, and returns whether the thread is stopped. */
bool thread_stop_await(thread_stop *thread, const stop_rules *rules);

/*
 * Takes the time so far off the timeout of the thread's call. thread_stop_end() does this, with
 * scratch on the thread's stack, so only a caller that will use that stack needs it.
 */
void thread_stop_shorten_timeout(thread_stop *thread, uintptr_t scratch);

/* Lets the thread go on, if it is stopped. */
void thread_stop_end(thread_stop *thread);

/* Makes each system call that a stop needs, to no effect. A seccomp filter may kill for one. */
void thread_stop_try_calls(void);
