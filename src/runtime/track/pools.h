/*
 * The blocks of the program's own allocators, as declared through dmprof.h. Each lies inside a heap
 * block, a mapping or another pool's block, which is its "host".
 */
#pragma once

#include "runtime/track/shadow.h"

/* Past this many names, pools share the last one's blocks, though each keeps its name. */
enum {
	POOL_LIMIT = 256
};

/* Adds a block to the pool with this label, in place of any of that pool's that it overlaps. */
void pools_add(uint32_t label, const live_block *block);

/*
 * Removes the block that starts at an address from the pool with this label, if it has one. Returns
 * its bucket, or 0.
 */
uint32_t pools_remove(uint32_t label, uintptr_t address);

/*
 * Removes the blocks of every pool from a range. Call it when their host is about to be released.
 */
void pools_forget_range(uintptr_t start, uint64_t size_bytes);

/* The same for a heap block, or NULL, that was not recorded; it asks the allocator for the size. */
void pools_forget_unrecorded(void *block);

/* Visits every block, pool by pool and each pool in address order. No thread waits meanwhile. */
void pools_walk(block_visitor *visit, void *data);

/* Calls work while no thread can change a pool. */
void pools_run_locked(void (*work)(void));

void pools_after_fork(void);
