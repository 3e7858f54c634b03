/*
 * Takes a last dump before a signal's default action ends the process. Wherever such a signal has
 * its default action, the runtime puts a handler in its place. That dumps, and then has the kernel
 * deliver the same signal again, with the same details and in the same context. The hooks hide the
 * handler.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* Installs the handler for every fatal signal that has its default action. */
void fatal_signals_start(void);

/* Puts back what the program believes is there, until fatal_signals_start() is called again. */
void fatal_signals_stop(void);

/* Changes an action that the kernel reported into what it would have reported without the runtime.
 */
void fatal_signals_hide(int number, struct sigaction *action);

/* Call it when the program has set a signal's action. It installs the handler again if need be. */
void fatal_signals_note_change(int number);

/*
 * Ends the process if such a signal is pending for a thread that cannot run the handler, since it
 * is in a wait that only a fatal signal ends, as in vfork or on NFS. The helper calls it now and
 * then.
 */
void fatal_signals_watch(void);

/* Never returns if another thread is taking the last dump, since the process is about to die. */
void fatal_signals_yield(void);

void fatal_signals_after_fork(void);
