/*
 * A process lives as long as any of its threads, the runtime's helper included, and glibc has the
 * last one call exit. That must be the program's, since the helper lacks its descriptors. The
 * program's last thread can also end where glibc does not see it: by the exit system call, or by a
 * seccomp filter.
 */
#pragma once

#include <stdbool.h>

/* Finds glibc's count of threads. Only an injected library needs it; see thread_state_watch(). */
void last_thread_start(void);

/* The helper takes itself out of that count as it starts, and puts itself back as it ends. */
void last_thread_leave_count(void);
void last_thread_join_count(void);

/*
 * If the helper is the only thread left, takes a last dump and ends the process with the main
 * thread's status. Returns false if the helper must end now, since glibc counts it, and the main
 * thread is gone.
 */
bool last_thread_watch(void);
