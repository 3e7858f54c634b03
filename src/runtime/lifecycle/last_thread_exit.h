/*
 * A process lives as long as any of its threads, the runtime's helper included. The program's last
 * thread can end where no hook sees it: by the exit system call, or by a seccomp filter.
 */
#pragma once

#include <stdbool.h>

/* Whether only so many threads, the runtime's, are left. If so, *status is the main thread's. */
bool program_threads_have_ended(unsigned own_thread_count, int *status);

/* Takes a last dump, and ends the process with that wait status. */
void exit_for_last_thread(int status);
