/*
 * The helper is the runtime's one thread. It takes every dump, so that a dump needs none of the
 * program's stack or descriptors, and it lets an idle process be dumped and controlled. It serves
 * the requests of runtime/core/requests.h.
 *
 * From helper_begin() on, the helper runs whenever it is not suspended and process_limit.h allows
 * it.
 */
#pragma once

#include "runtime/core/runtime.h"

/* Registers the work that requests ask for. It starts no thread. */
void helper_prepare(void);

/*
 * Ends the thread, and waits until it is gone. Suspensions nest. Returns false, and then
 * helper_resume() must not be called, where that is unsafe: under a lock, or in the child of vfork.
 */
bool helper_suspend(void);

/* Takes back one suspension, and starts the thread if that was the last. */
void helper_resume(void);

/* Starts the thread for a new run; or begins the run without one. */
void helper_begin(void);

/* Whether the program has exactly one thread beside the runtime's, which must be running. */
bool helper_has_one_companion(void);

/* Ends the thread for good, to make room for one of the program's. False if there was none. */
bool helper_make_room(void);

/* Forgets the parent's thread. None starts in the child before helper_begin(). */
void helper_after_fork(void);

/* The handler for the user's dump signal. It only wakes the helper. */
void helper_note_signal(int number);
