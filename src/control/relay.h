/* Passes on to a child the signals that are sent to us, unless the child has got them too. */
#pragma once

#include "control/witness.h"

/*
 * Waits for the command to end, and returns its wait status. We stop when it stops. Call it with
 * all signals blocked; none is left pending.
 */
int relay_until_end(pid_t command, witness *beside);

/* Takes a signal with its default action, though it may be blocked. */
void relay_take_signal(int number);
