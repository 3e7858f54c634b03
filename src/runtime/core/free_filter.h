/*
 * A counting filter over addresses. While few blocks are recorded, it lets free() pass nearly all
 * others on to the allocator after a single load. Any thread may use it without a lock.
 */
#pragma once

#include "runtime/core/runtime.h"

extern INTERNAL _Atomic uint8_t free_filter[1 << 16];

static inline _Atomic uint8_t *free_filter_slot(uintptr_t address)
{
	return &free_filter[(uint16_t)(address >> 4)];
}

/* Returns false only if the address was neither added nor pinned. */
static inline bool free_filter_may_hold(uintptr_t address)
{
	/* GCC folds a plain load into the test. A block is added before the program gets it. */
	return *(const uint8_t *)free_filter_slot(address);
}

/* Adds an address if change is 1, and takes back an earlier addition if change is -1. */
void free_filter_count(uintptr_t address, int change);

/* Adds an address for good. */
void free_filter_pin(uintptr_t address);

/* Takes back every addition that is not for good. No other thread may be adding. */
void free_filter_clear(void);
