/*
 * A process lives as long as any of its threads, the runtime's helper included. The program's last
 * thread can end where no hook sees it: by the exit system call, or by a seccomp filter.
 */
#pragma once

/* If the helper, which calls this, is the only thread left, takes a last dump and ends the process
 * with the main thread's status. Otherwise it returns. */
void exit_if_last_thread(void);
