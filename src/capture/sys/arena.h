/*
 * The profiler's own memory. It comes from mmap and takes no lock, so it is safe in any hook and
 * across fork, and a dump can tell exactly which addresses are ours. It is never locked into RAM,
 * even after mlockall.
 */
#pragma once

#include "format/address_range.h"

#include <stddef.h>

/*
 * Returns zeroed memory, or NULL if the kernel has none to give. A request of a page or more is
 * aligned to a page, one of 64 bytes or more to a cache line, and any other to 8 bytes.
 */
void *arena_take(size_t size_bytes);

/* The same, for the little that must stay usable after arena_unmap(). */
void *arena_take_lasting(size_t size_bytes);

/* Gives the whole pages in a range back to the kernel. They stay mapped, and then read as zero. */
void arena_release(void *start, size_t size_bytes);

/*
 * Sets some memory aside, so that a dump can still be taken when a limit has been reached.
 * arena_take() uses it only while that is allowed, and when the kernel gives no more.
 */
void arena_keep_reserve(void);
void arena_allow_reserve(bool is_allowed);

/* Zeroes a range of private, anonymous memory without making its pages resident. */
void arena_clear(void *start, size_t size_bytes);

/* Makes every later arena_take() fail, or succeed again. */
void arena_close(void);
void arena_open(void);

/* After arena_close(), unmaps all that arena_take() gave. No thread may touch any of it again. */
void arena_unmap(void);

/* Returns how many bytes arena_unmap() would unmap. */
uint64_t arena_unmappable_bytes(void);

/* Whether taking memory has ever failed. */
bool arena_ran_out(void);

/* Sets *extent to one of the arena's mappings, which may be empty. False past the last index. */
bool arena_chunk(size_t index, address_range *extent);

/* Maps zeroed, unlocked pages that are not part of the arena. Returns NULL if it cannot. */
void *map_unlocked_pages(size_t size_bytes);
