/*
 * Watches for calls that pass a built-in allocator's patches by, as those do that a compiler has
 * inlined. On such evidence the allocator is withdrawn: its blocks no longer count, and its memory
 * is reported as that of an allocator which could not be hooked.
 */
#pragma once

#include "capture/space/address_space.h"
#include "runtime/core/built_ins.h"
#include "runtime/core/this_thread.h"

/* Call it for a new block if the state is not BUILT_IN_CALLED. Returns whether it is now. */
bool built_in_checks_note_call(built_in *one);

/* Whether to check a thread's next block. All of its first are checked, and later one in 17. */
static inline bool built_in_checks_are_due(void)
{
	enum {
		FIRST_BLOCKS = 20000,
		STRIDE = 17
	};
	if (++this_thread.checked_blocks == FIRST_BLOCKS + STRIDE)
		this_thread.checked_blocks = FIRST_BLOCKS;
	return this_thread.checked_blocks <= FIRST_BLOCKS;
}

/* Checks a new block before it is recorded. If its address is taken, a free was missed. */
void built_in_checks_note_block(built_in *one, void *block);

/* Notes the first free of a recorded block, and each free of another. */
void built_in_checks_note_free(built_in *one, bool was_recorded);

/* Notes that a slow path was called from outside every entry. */
void built_in_checks_note_bypass(built_in *one);

/* Notes the name of an operation of jemalloc's that the program calls or looks up. */
void built_in_checks_note_operation(built_in *one, const char *name);

/*
 * Withdraws the allocators that are not trusted if more memory seems to be free than the recorded
 * blocks could ever have used. Call it once the blocks are counted. Returns whether it withdrew
 * any.
 */
bool built_in_checks_judge_free_pages(const address_space *space);

/* Returns why a scan cannot rely on the built-in allocators' frees, or NULL. */
const char *built_in_checks_find_scan_obstacle(void);
