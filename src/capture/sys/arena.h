/*
 * The profiler's own memory. It comes from mmap, is never unmapped and takes no lock, so it is safe
 * in any hook and across fork, and a dump can tell exactly which addresses are ours.
 */
#pragma once

#include "format/address_range.h"

#include <stddef.h>

/*
 * Returns zeroed memory, or NULL if the kernel has none to give. A request of a page or more is
 * aligned to a page, one of 64 bytes or more to a cache line, and any other to 8 bytes.
 */
void *arena_take(size_t size_bytes);

/* Gives the whole pages in a range back to the kernel. They stay mapped, and then read as zero. */
void arena_release(void *start, size_t size_bytes);

/* Whether arena_take() has ever failed. */
bool arena_ran_out(void);

/* Sets *extent to one of the mappings that make up the arena. Returns false past the last index. */
bool arena_chunk(size_t index, address_range *extent);

/* Asks the kernel how much of the arena is in RAM. The cost grows with the arena's size. */
uint64_t arena_resident_bytes(void);
