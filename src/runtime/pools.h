/* The blocks of the program's own allocators, which lie inside blocks or mappings that we know. */
#pragma once

#include "runtime/shadow.h"

/* Past this many names, pools share the last one's blocks, though each keeps its name. */
enum {
	POOL_LIMIT = 256
};

/* A block or a mapping is going, and whatever was carved from it goes too. */
void pools_forget_range(uintptr_t start, uint64_t size_bytes);

/* The same for a block that was not sampled, or is from before the start; or NULL. */
void pools_forget_unrecorded(void *block);

/* Pool by pool, each in address order. visit must not take a lock before LOCK_POOLS. */
void pools_walk(block_visitor *visit, void *data);
