/*
 * Makes a copy of the program as it is at one instant, in which the search runs while the program
 * goes on. The program is paused only for as long as a fork takes.
 */
#pragma once

#include "runtime/scan/pause.h"
#include "runtime/scan/unforked.h"

typedef struct {
	/* The caller prepares these. search runs in the copy, which exits with what it returns. */
	pause_state pause;
	unforked_roots unforked;
	int (*search)(void);

	pid_t pid; /* The copy's. It is a child of the calling thread; see child.h. */
	uint64_t pause_nanoseconds; /* Each pause adds to it. */
	int error;
	void *stack;
} program_copy;

/*
 * Returns 0, EBUSY if a thread stays in realloc, or an error number of pause_begin() or clone(2).
 */
int copy_make(program_copy *copy);
