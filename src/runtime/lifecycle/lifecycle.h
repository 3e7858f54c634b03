/* Sets the runtime up in a process image, and carries it through fork, exec and exit. */
#pragma once

#include "runtime/core/process.h"
#include "runtime/track/recorder.h"

typedef struct {
	void (*install)(void);               /* Puts in place the hooks that the loader has not. */
	void (*select)(recording_mode mode); /* As for recorder_prepare(). */
} hook_handlers;

/*
 * Sets up all that a hook needs, with no help from the allocator. If another thread is already at
 * it, this waits. It returns false only when it is reentered by a call that the set-up itself
 * makes.
 */
bool lifecycle_prepare(const hook_handlers *hooks);

/*
 * Does the rest of the set-up, from the library's constructor: opens the run's folder and starts
 * the helper. has_own_malloc says that the program's calls to malloc do not reach our hooks.
 */
void lifecycle_start(bool has_own_malloc);

/*
 * Begins a new run in a running process, with the settings and descriptors that `dmprof attach`
 * has given. Returns NULL, or why it cannot, as a clause about the process.
 */
const char *lifecycle_attach(void);

/* Does the work that was left for one of the program's threads. free calls it while that is wanted.
 */
void lifecycle_visit(uintptr_t caller_pc);

/* Takes the last dump. Call it when the process ends by _exit; exit and quick_exit call it. */
void lifecycle_exit(void);

/* Takes the last dump before exec. If exec returns, call lifecycle_exec_failed() to go on. */
void lifecycle_before_exec(const char *path);
void lifecycle_exec_failed(void);

/*
 * Call it before a seccomp filter is installed, which may kill the process for any system call that
 * the program itself never makes. It takes a last dump, after which the runtime makes no such call.
 * If it returns true, say afterwards whether the filter was installed; if it was not, recording
 * goes on.
 */
bool lifecycle_before_sandbox(void);
void lifecycle_after_sandbox(bool is_installed);

/* Call it, with the helper suspended, before the process becomes this user with no way back. */
void lifecycle_before_user_change(uid_t user);
