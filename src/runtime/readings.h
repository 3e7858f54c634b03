/* Readings of RSS, numbered, from which any span can tell the highest taken while it was open. */
#pragma once

#include "runtime/runtime.h"

extern INTERNAL _Atomic uint64_t readings_last, readings_next_time;

/* Takes one, unless the program has no spans. */
void readings_take(void);

void readings_take_in_time(uint64_t now);

/* At the edge of a span: takes one if a millisecond has passed. */
static inline void readings_tick(uint64_t now)
{
	if (UNLIKELY(now >= LOAD(readings_next_time)))
		readings_take_in_time(now);
}

/* The highest with a number after this one; 0 if there is none. */
uint64_t readings_highest_after(uint64_t number);
