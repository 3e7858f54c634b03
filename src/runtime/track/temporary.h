/*
 * Counts temporary allocations: those that their thread frees, or resizes, before its next one.
 * Each thread remembers only its newest block. Every function here takes that thread's own record.
 */
#pragma once

#include "runtime/track/buckets.h"
#include "runtime/track/shadow.h"

typedef struct {
	uintptr_t address;         /* Inverted once the block has been counted as temporary. */
	bucket_cache_entry *entry; /* Where its allocation was counted, unless it is a sample. */
	/* For a sample, the thread's countdown just after it. Any later allocation changes that. */
	uint64_t until_sample;
} newest_block;

/* Call it for each block that is counted in an entry of the thread's cache. */
static ALWAYS_INLINE void temporary_watch(newest_block *newest, uintptr_t address,
					  bucket_cache_entry *entry)
{
	newest->address = address;
	newest->entry = entry;
}

/* Call it for each sample, after the next gap has been drawn. */
void temporary_watch_sample(newest_block *newest, uintptr_t address);

/* What temporary_note_free() does in a run that has samples, where newest may be one. */
void temporary_note_free_slowly(newest_block *newest, live_block freed);

/* Call it when the thread frees a block, or begins to resize it, in a run without samples. */
static ALWAYS_INLINE void temporary_note_free(newest_block *newest, uintptr_t address,
					      uint32_t bucket)
{
	/* With another bucket, some other thread has freed that block and got its address again. */
	if (newest->address != address || LOAD(newest->entry->bucket) != bucket)
		return;
	newest->address = ~address;
	BUMP(newest->entry->temporary, 1);
}

/* Call it before a resize, so that temporary_take_back() cannot undo an earlier count. */
static inline void temporary_settle(newest_block *newest)
{
	if ((intptr_t)newest->address < 0)
		newest->address = 0;
}

/* Undoes the count of a block whose resizing has failed. */
void temporary_take_back(newest_block *newest, live_block kept);
