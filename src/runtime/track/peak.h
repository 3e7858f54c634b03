/*
 * Sees to it that the peak of RSS is dumped. A dump at every step up would cost too much, so one is
 * asked for when memory is about to fall from a new high, by the margins of plan.h.
 */
#pragma once

#include "runtime/core/runtime.h"

/*
 * Each of these has a level of its own. Large blocks and mappings may never be touched, so a rise
 * in one must not hide a fall in another.
 */
typedef enum {
	PEAK_SMALL_BLOCKS,
	PEAK_LARGE_BLOCKS,
	PEAK_MAPPINGS,
	PEAK_SOURCE_COUNT
} peak_source;

/* Returns the source for a change in the heap. Small blocks cannot add up to more at one time. */
static inline peak_source peak_heap_source(int64_t change_bytes)
{
	return change_bytes > 64 * 1024 || change_bytes < -64 * 1024 ? PEAK_LARGE_BLOCKS
								     : PEAK_SMALL_BLOCKS;
}

/*
 * Reports bytes that were just allocated or mapped or, if negative, are about to be released. It
 * may wait for a dump. The caller is busy (see this_thread.h), as for peak_catch().
 */
void peak_watch(peak_source source, int64_t change_bytes);

/* Returns the fall that matters: all threads together should leave no more than this unreported. */
uint64_t peak_enough_fall_bytes(void);

/*
 * Waits for a dump if memory is at a new high, within the limit of peak_wait.h. Call it before an
 * unknown amount is released.
 */
void peak_catch(void);

/*
 * For the helper: returns true, once, if peak_catch() has asked for a dump. The helper then takes
 * one if it is still due, and calls peak_wait_release() if it does not.
 */
bool peak_take_wish(void);

/* For the helper, during a long job: lets threads that wait for a peak dump go on without one. */
void peak_skip(void);

typedef enum {
	CAPTURE_WHOLE,
	CAPTURE_OVERTAKEN, /* Threads stopped waiting, and released much before it ended. */
	CAPTURE_NEEDLESS,  /* So much that an earlier dump shows the peak better. */
} capture_quality;

/* Whether RSS is at a new high, unless the runtime's own memory has grown since it was measured. */
bool peak_may_be_due(void);

/*
 * Has a thread send REQUEST_GROWTH, and so wait for the helper, after this rise; or never, for 0.
 */
void peak_ask_after_rise(uint64_t rise_bytes);

/*
 * The thread that dumps calls these before and after it reads the process's memory. Between the
 * two, a thread that would release much memory waits. own_bytes is the runtime's resident memory as
 * the dump found it.
 */
void peak_dump_begins(void);
capture_quality peak_dump_captured(uint64_t own_bytes);

/* Waits, as peak_catch() does, until no dump is reading the process's memory. */
void peak_await_capture(void);

/* Return the runtime's own memory as it was last measured, and a size of RSS less that. */
uint64_t own_resident_bytes(void);
uint64_t without_own_bytes(uint64_t rss_bytes);

/* Return RSS without the runtime's own memory: now, at the highest dump, and at the last dump. */
uint64_t program_resident_bytes(void);
uint64_t program_resident_bytes_highest(void);
uint64_t program_resident_bytes_dumped(void);

/* Call it before a fork, after which the runtime's pages are shared with the child. */
void peak_note_sharing(void);

void peak_after_fork(void);
