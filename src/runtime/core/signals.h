/*
 * Changes the calling thread's signal mask, so that the program's handlers do not interrupt the
 * runtime, and so that a signal which the runtime's own write raises does not reach the program.
 */
#pragma once

#include "runtime/core/runtime.h"

#include <signal.h>

/* With it glibc makes all threads change their ids, and waits for each. */
enum {
	SIGNAL_SET_IDS = 33
};

typedef struct {
	uint64_t mask, pending;
	bool is_saved;
} signal_state;

/* Returns a signal's bit in the kernel's 64-bit form of a signal set. */
static inline uint64_t signal_bit(int number)
{
	return UINT64_C(1) << (unsigned)(number - 1) % 64;
}

/* Gives a signal its default action, by a system call that no hook sees. */
void signal_set_default(int number);

/* Ends the process by a signal's default action. */
void signal_die_of(int number);

/* Replaces the handler that glibc has for one of its own signals. False if it has none. */
bool signal_take_over(int number, void (*handler)(int, siginfo_t *, void *));

/* Notes whether the program ignores a signal. signals_defer() and signals_block() skip those. */
void signal_note_ignored(int number, bool is_ignored);

/*
 * Blocks every signal except those that a fault raises. Returns true if it did, and then the caller
 * must pass *old_mask to signals_set_mask() afterwards.
 */
bool signals_defer(uint64_t *old_mask);
void signals_set_mask(uint64_t mask);

/* Blocks every signal except the one with which glibc makes all threads change their ids. */
signal_state signals_block(void);

/* The same for a thread of our own, with the ignored signals too, which may get a handler later. */
void signals_block_for_good(void);

/* Drops any SIGPIPE or SIGXFSZ that was raised meanwhile, and restores the mask. */
void signals_restore(const signal_state *saved);

/* Calls signals_block() now, and signals_restore() at the end of the scope. */
#define SIGNALS_BLOCKED()                                                                          \
	__attribute__((cleanup(signals_restore), unused)) const signal_state saved_signals =       \
		signals_block()
