/* Finds glibc's free pages for a dump that does not know every block, at a bounded cost. */
#pragma once

#include "capture/arenas/free_memory.h"

/* Fills space->heap_free, if the dump needs it. reason is the dump's, and sets what it may cost. */
void account_for_free_memory(address_space *space, free_memory_scratch *scratch,
			     const char *reason);
