/*
 * Decides where a thread may be made to call pthread_create. That allocates, and takes locks of
 * libc's and the loader's, so the thread must not be in the middle of any of those.
 */
#pragma once

#include "control/inject/stub.h"

/* How much a stop disturbs a thread, from least to most. */
typedef enum {
	STOP_UNNOTICED,       /* It waits in a call that goes on as if nothing had happened. */
	STOP_DELAYS,          /* It is running. */
	STOP_MOVES_TIMEOUT,   /* It waits in a call whose timeout will have to be worked out. */
	STOP_MAY_WAKE_OTHERS, /* It has a child, whose SIGCHLD could interrupt another thread. */
	STOP_IS_NOT_WORTH_IT, /* It is in a call that is no safe point. */
} stop_cost;

/* Tells the cost without stopping the thread, which may have moved on by the time that it is. */
stop_cost safe_point_cost(pid_t pid, pid_t tid);

/*
 * Whether the thread has a child, in a process of several threads that has no handler for SIGCHLD.
 * The kernel drops that signal, unless the thread is traced. Then it wakes another with it.
 */
bool safe_point_may_wake_others(pid_t pid, pid_t tid);

/* Whether a stopped thread, which waits in that call or in none, is at a safe point. */
bool safe_point_is_reached(target *process, pid_t tid, const waiting_call *call);
