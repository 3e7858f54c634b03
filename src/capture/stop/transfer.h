/*
 * The calls that move data through a descriptor. A stop makes such a call return early if it has
 * done part of its work, and the descriptor may give it a timeout.
 */
#pragma once

#include "capture/stop/tracee.h"

typedef struct {
	bool may_be_cut_short;
	uint64_t timeout_nanoseconds; /* The socket's or the terminal's, or 0. */
} transfer_traits;

/* Describes thread->call. Both fields are 0 for a call of any other kind. */
transfer_traits transfer_describe(const tracee *thread);

/*
 * For a call that has returned call.done, sets *next to a call that does the next part of its work.
 * Returns false if nothing is left, or if the call may return less than it was asked for anyway.
 */
bool transfer_find_rest(const tracee *thread, waiting_call *next);
