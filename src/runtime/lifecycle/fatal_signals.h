/*
 * Takes a last dump before a signal's default action ends the process. Wherever such a signal has
 * its default action, the runtime puts a handler in its place. That dumps, and then has the kernel
 * deliver the same signal again, with the same details and in the same context. The hooks hide the
 * handler.
 */
#pragma once

#include "runtime/core/lock.h"

#include <signal.h>

/* Installs the handler for every fatal signal that has its default action. */
void fatal_signals_start(void);

/* Puts back what the program believes is there, until fatal_signals_start() is called again. */
void fatal_signals_stop(void);

/*
 * Changes an action that the kernel reported into what it would have reported without the runtime.
 */
void fatal_signals_hide(int number, struct sigaction *action);

typedef struct {
	int number;
	bool is_locked;
	held_lock held;
} action_change;

action_change fatal_signals_begin_change(int number);
void fatal_signals_end_change(const action_change *change);

/*
 * The program may set a signal's action in the rest of the scope, in which the runtime sets none.
 * At its end, the handler is installed again if need be.
 */
#define CHANGING_ACTION(number)                                                                    \
	__attribute__((cleanup(fatal_signals_end_change), unused))                                 \
	const action_change action_changed = fatal_signals_begin_change(number)

/*
 * Ends the process if such a signal is pending for a thread that cannot run the handler, since it
 * is in a wait that only a fatal signal ends, as in vfork or on NFS. The helper calls it now and
 * then.
 */
void fatal_signals_watch(void);

/* Stops the other threads for good. Returns false if one of them is ending the process already. */
bool fatal_signals_begin_dying(void);

/* Never returns if another thread is taking the last dump, since the process is about to die. */
void fatal_signals_yield(void);

void fatal_signals_after_fork(void);
