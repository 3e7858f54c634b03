/*
 * Has the helper thread run a short function for a thread of the program's, which lacks the
 * helper's descriptors. Unlike a request, an errand needs no turn: the helper also runs it between
 * the steps of a dump. It works in the child of vfork too.
 */
#pragma once

#include "runtime/core/runtime.h"

/*
 * Returns true once work has run, and false if the helper has not begun it within that many
 * nanoseconds. The caller holds LOCK_DESCRIPTORS.
 */
bool errand_run(void (*work)(void *data), void *data, uint64_t patience);

/*
 * Runs work, which opens files by their paths, where the program cannot notice the numbers that
 * they take: on the calling thread if the program has no other, and otherwise on the helper. With a
 * patience of under a second, it does not wait for a helper that is busy. Returns whether work ran.
 */
bool errand_run_unseen(void (*work)(void *data), void *data, uint64_t patience);

/* Runs the errand that is waiting, if the caller is the helper. */
void errands_serve(void);

/* The helper says whether it sleeps, and so would run an errand at once. */
void errands_set_idle(bool is_idle);

void errands_after_fork(void);
