/*
 * Runs code while no library is being loaded or unloaded. A library that joins a running process
 * needs that to edit other libraries, whose pages the loader may be about to protect or unmap.
 */
#pragma once

#include <stdbool.h>

/* Calls work with the loader's lock held. Only one thread at a time may be in here. */
void loader_lock_run(void (*work)(void *data), void *data);

/* Whether the calling thread is inside such a call. */
bool loader_lock_is_held(void);
