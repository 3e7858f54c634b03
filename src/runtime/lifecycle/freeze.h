/*
 * Stops the program's other threads when the process is about to end. Without the runtime they
 * would have ended at that instant, so they must do nothing more while the last dump is taken.
 * Each stops in the handler of a signal that glibc does not let programs block.
 */
#pragma once

#include <stdint.h>

/*
 * Call it from the one thread that ends the process. It returns without waiting for the others.
 * It blocks all of the caller's signals, and returns the mask from before.
 */
uint64_t freeze_other_threads(void);

/*
 * Restores that mask, for an exit that has more code to run. That code may wait for a thread or for
 * its lock, so the threads go on if the process has not ended within about a second.
 */
void freeze_end(uint64_t mask);
