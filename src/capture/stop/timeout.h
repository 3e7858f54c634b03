/*
 * The timeouts that the kernel does not count down, such as that of epoll_wait. A call that is made
 * again would wait for its whole time once more, so the tracer works out what is left.
 */
#pragma once

#include "capture/stop/tracee.h"

enum {
	TIMEOUT_SCRATCH_BYTES = 48
};

/* Returns the time of CLOCK_MONOTONIC in nanoseconds, as all times here are. */
uint64_t timeout_now(void);

/* Returns such a timeout from the arguments of thread->call, or 0 if they have none. */
uint64_t timeout_of_call(const tracee *thread);

/*
 * Changes the arguments of a stopped thread's call to have this timeout. The registers stay changed
 * after the call. One that must point to a structure points to scratch, in the thread's process.
 */
void timeout_replace(const tracee *thread, uint64_t nanoseconds, uintptr_t scratch);

typedef struct {
	uint64_t since;       /* It is never too early. It is 0 if the kernel does not tell. */
	uint64_t sleep_count; /* How often the thread has gone to sleep, or stopped. */
} thread_sleep;

/* Finds out when a sleeping thread last ran. The caller moves to that thread's CPU for a moment. */
thread_sleep timeout_find_sleep(const tracee *thread);

uint64_t timeout_count_sleeps(const tracee *thread);
