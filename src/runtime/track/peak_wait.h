/*
 * Holds the threads that are about to release memory while the helper captures the peak, but never
 * for long. The limit is on the helper's processor time, so that a busy machine spoils no dump.
 */
#pragma once

#include "runtime/core/runtime.h"

typedef struct {
	uint64_t age, helper_time; /* When a thread began to wait, by the two clocks. */
	uint64_t limit;
} peak_wait;

/*
 * Returns about the longest that a thread waits in the current mode of recording, in nanoseconds.
 */
uint64_t peak_wait_limit(void);

/* Begins a thread's wait. Returns false if there is no helper to wait for. */
bool peak_wait_begin(peak_wait *wait);

/* Returns how often peak_wait_release() has been called. Read it before deciding to wait. */
uint32_t peak_wait_releases(void);

/* Sleeps until there is one more release than seen, or the wait has lasted too long. */
void peak_wait_for_release(const peak_wait *wait, uint32_t seen);

/* Lets the waiting threads go on. Returns true if they had already given up. */
bool peak_wait_release(void);

/* Whether a thread is waiting. */
bool peak_wait_has_waiters(void);

void peak_wait_after_fork(void);
