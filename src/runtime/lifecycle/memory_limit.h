/*
 * Gives way under a limit on address space (RLIMIT_AS) or on data (RLIMIT_DATA), against which the
 * runtime's memory counts too. If one of the program's allocations fails for want of what we hold,
 * the runtime takes a last dump, stops recording and unmaps its tables, and the hook tries again.
 */
#pragma once

#include "runtime/core/runtime.h"

/* Reads the limits, and tells the hooks whether there is one. Call it whenever they may change. */
void memory_limit_refresh(void);

/*
 * Call it when an allocation of this size has failed. Returns true if memory has been given back,
 * and so the allocation should be tried once more. It leaves errno alone.
 */
bool memory_limit_give_way(size_t size_bytes);

void memory_limit_after_fork(void);
