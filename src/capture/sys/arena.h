/*
 * The profiler's own memory. It comes from mmap, is never unmapped and takes no lock, so it is safe
 * in any hook and across fork, and a dump can tell exactly which addresses are ours.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
	uintptr_t start, end;
} address_range;

static inline bool range_holds(address_range span, uintptr_t address)
{
	return address - span.start < span.end - span.start;
}

/* Zeroed memory, or NULL. It is page-aligned from a page up, and cache-line-aligned from 64. */
void *arena_take(size_t size_bytes);

/* Gives the whole pages in a range back to the kernel; they read as zero afterwards. */
void arena_release(void *start, size_t size_bytes);

/* Whether arena_take() has ever failed. */
bool arena_ran_out(void);

/* The mappings that hold it all, in no order. False past the last. */
bool arena_chunk(size_t index, address_range *extent);

uint64_t arena_resident_bytes(void);
