/* Makes a process start the thread that loads the library, by stopping one thread for a moment. */
#pragma once

#include "control/inject/target.h"

/*
 * Tries the process's threads until one is at a safe point, for a few seconds at most, and sends
 * that one through the stub. It does not wait for the new thread. is_forced skips the check of
 * seccomp filters. If the process runs another program meanwhile, *process is opened again.
 */
bool inject_thread(target **process, uint64_t token, bool is_forced, GError **error);
