/* Makes a process start the thread that loads the library, by stopping one thread for a moment. */
#pragma once

#include "control/inject/target.h"

typedef struct injection injection;

/*
 * Tries the process's threads until one is at a safe point, for a few seconds at most, and sends
 * that one through the stub. It does not wait for the new thread. is_forced skips the check of
 * seccomp filters, and in the end stops a thread whose system call will show it. If the process
 * runs another program meanwhile, *process is opened again. Returns NULL on failure.
 */
injection *injection_start(target **process, uint64_t token, bool is_forced, GError **error);

/* Waits until the thread is back from the stub. The process must not be freed before that. */
void injection_free(injection *work);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(injection, injection_free)
