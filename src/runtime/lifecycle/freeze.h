/*
 * Stops the program's other threads for good, when a signal is about to end the process. Without
 * the runtime they would have ended at that instant, so they must do nothing more while the last
 * dump is taken. Each stops in the handler of a signal that glibc does not let programs block.
 */
#pragma once

/* Call it from the one thread that ends the process. It returns without waiting for the others. */
void freeze_other_threads(void);
