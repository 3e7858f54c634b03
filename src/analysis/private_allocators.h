/*
 * Finds mappings that seem to belong to an allocator of the program's own. A mapping is charged to
 * the stack that made it, and for such a mapping that is only whoever happened to allocate first.
 */
#pragma once

#include "ledger/profile.h"

typedef struct {
	uint32_t bucket; /* The stack that made the mappings. */
	extent size;
	/* True if they filled long after they were made, and false if they are just mostly empty.
	 */
	bool has_filled_late;
} private_allocator;

/*
 * Returns a new array of private_allocator, largest first, for the anonymous mappings that hold
 * least_bytes or more. It may read a few earlier dumps of the run. Mappings that the
 * program declared as pools are left out, because their blocks have their own stacks.
 */
GArray *private_allocators_find(const memory_ledger *ledger, uint64_t least_bytes);
