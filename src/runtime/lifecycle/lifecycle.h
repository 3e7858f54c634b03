/* Sets the runtime up in a process image, and carries it through fork, exec and exit. */
#pragma once

#include "runtime/core/process.h"
#include "runtime/track/recorder.h"

/*
 * Sets up all that a hook needs, with no help from the allocator. select_hooks is as for
 * recorder_prepare(). If another thread is already at it, this waits. It returns false only when it
 * is reentered by a call that the set-up itself makes.
 */
bool lifecycle_prepare(void (*select_hooks)(recording_mode mode));

/*
 * Does the rest of the set-up, from the library's constructor: opens the run's folder and starts
 * the helper. has_own_malloc says that the program's calls to malloc do not reach our hooks.
 */
void lifecycle_start(bool has_own_malloc);

/* Takes the last dump. Call it when the process ends by _exit; exit and quick_exit call it. */
void lifecycle_exit(void);

/* Takes the last dump before exec. If exec returns, call lifecycle_exec_failed() to go on. */
void lifecycle_before_exec(void);
void lifecycle_exec_failed(void);

/*
 * Call it before a seccomp filter is installed, which may kill the process for any system call that
 * the program itself never makes. It takes a last dump, after which the runtime makes no such call.
 */
void lifecycle_before_sandbox(void);
