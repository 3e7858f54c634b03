/*
 * The live blocks that are not in the shadow although every block is being recorded. A scan must
 * know of them, or it would take what only they refer to for lost. They are those that libc
 * allocates for the runtime, those of signal handlers that interrupt it, and any that realloc is
 * moving.
 */
#pragma once

#include "format/address_range.h"
#include "runtime/track/thread.h"

/* Notes a block that could not be recorded. */
void missed_add(uintptr_t start, uint64_t size_bytes);

/* Forgets the block at an address, if it was noted. */
void missed_remove(uintptr_t start);

/* Sets *extent to one of those blocks, which may be empty. False past the last index. */
bool missed_block(size_t index, address_range *extent);

/* Whether there was ever no room to note one. */
bool missed_too_many(void);

typedef struct {
	atomic_bool holds_resizes;
} missed_gate;

extern INTERNAL missed_gate missed_resizes;

/* The slow path of missed_begin_resize(). */
void missed_await_scan(thread_state *state);

/*
 * Call it just before a block leaves the shadow to be resized. Recording a block ends the resize.
 */
static ALWAYS_INLINE void missed_begin_resize(thread_state *state)
{
	STORE(state->is_resizing, true);
	if (UNLIKELY(LOAD(missed_resizes.holds_resizes)))
		missed_await_scan(state);
}

/* While this is on, threads wait before they begin a resize. */
void missed_hold_resizes(bool holds);

/* Whether any thread is in a resize. The answer is sure only while they are all stopped. */
bool missed_is_resizing(void);
