/* Sets the runtime up in a process image, and begins its run. */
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
 * After attachment_claim(), begins a new run with the settings and descriptors that `dmprof attach`
 * has given. Returns NULL, or why it cannot, as a clause about the process.
 */
const char *lifecycle_attach(void);
