/*
 * Spreads a dump out in time. Where every core is busy, the kernel runs the helper in place of one
 * of the program's threads, and would let it finish. With short rests between its steps, that
 * thread waits for one step instead of the whole dump.
 */
#pragma once

/* The helper calls these around a dump that is in no hurry. */
void pacing_begin(void);
void pacing_end(void);

/* Call it between two steps of any dump. It may sleep, unless a thread waits for the helper. */
void pacing_step(void);
