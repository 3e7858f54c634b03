/* Keeps the program's signal handlers, and the signals that our own writes raise, out of our work.
 */
#pragma once

#include "runtime/runtime.h"

typedef struct {
	uint64_t mask, pending;
	bool is_saved;
} signal_state;

static inline uint64_t signal_bit(int number)
{
	return UINT64_C(1) << (unsigned)(number - 1) % 64;
}

/* Blocks those that come from outside, not faults. If true, undo it with signals_set_mask. */
bool signals_defer(uint64_t *old_mask);
void signals_set_mask(uint64_t mask);

/* Blocks all but the one with which glibc makes every thread change its ids. */
signal_state signals_block(void);

/* Drops any SIGPIPE or SIGXFSZ that was raised meanwhile, and restores the mask. */
void signals_restore(const signal_state *saved);

#define SIGNALS_BLOCKED()                                                                          \
	__attribute__((cleanup(signals_restore), unused)) const signal_state saved_signals =       \
		signals_block()
