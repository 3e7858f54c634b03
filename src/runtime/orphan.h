/*
 * A process lives as long as any of its threads, ours too. The program's last thread can end where
 * no hook sees it: by the exit system call, or by a seccomp filter.
 */
#pragma once

/* For our thread. If it is the only one left, ends the process as the main thread ended. */
void orphan_end_process(void);
