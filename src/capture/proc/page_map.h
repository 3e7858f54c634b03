/* Reads the entries of /proc/PID/pagemap; see proc_pid_pagemap(5). */
#pragma once

#include "capture/sys/system.h"

#define PAGE_PRESENT (UINT64_C(1) << 63)
#define PAGE_SWAPPED (UINT64_C(1) << 62)
#define PAGE_OF_FILE (UINT64_C(1) << 61) /* Or of shared anonymous memory. */
#define PAGE_GUARD (UINT64_C(1) << 58)
#define PAGE_EXCLUSIVE (UINT64_C(1) << 56) /* It is mapped only once, in any process. */

/* Goes through the pages that a range touches, reading a batch of their entries at a time. */
typedef struct {
	int fd;
	uintptr_t next, end; /* next may be moved forward at the end of a batch. */
	uint64_t *batch;
	size_t capacity, count, index;
	uintptr_t page; /* The page that page_walk_next() has come to, and its entry. */
	uint64_t entry;
	int error; /* Why it ended early: an error number, or 0 at the page map's own end. */
} page_walk;

/* entries is an array of uint64_t, whose size is that of a batch. */
#define PAGE_WALK(pagemap, start, limit, entries)                                                  \
	((page_walk){ pagemap, page_floor(start), page_ceiling(limit), entries,                    \
		      .capacity = COUNT_OF(entries) })

static inline bool page_walk_ends_batch(const page_walk *walk)
{
	return walk->index == walk->count;
}

/* Whether every page of the range has been read. */
static inline bool page_walk_is_whole(const page_walk *walk)
{
	return walk->next >= walk->end;
}

/* Moves to the next page. Returns false after the last one, or if its entry cannot be read. */
static inline bool page_walk_next(page_walk *walk)
{
	if (page_walk_is_whole(walk))
		return false;
	if (page_walk_ends_batch(walk)) {
		size_t count = smaller((walk->end - walk->next) / page_size(), walk->capacity);
		long length =
			SYSTEM_CALL(SYS_pread64, walk->fd, walk->batch, count * sizeof(uint64_t),
				    walk->next / page_size() * sizeof(uint64_t));
		if (length <= 0) {
			walk->error = (int)-length;
			return false;
		}
		walk->count = length / sizeof(uint64_t);
		walk->index = 0;
	}
	walk->page = walk->next;
	walk->next += page_size();
	walk->entry = walk->batch[walk->index++];
	return true;
}

/* Returns the entry of one page, or 0 if it cannot be read. */
static inline uint64_t page_map_entry(int pagemap, uintptr_t address)
{
	uint64_t entries[1] = { 0 };
	page_walk walk = PAGE_WALK(pagemap, address, address + 1, entries);
	return page_walk_next(&walk) ? walk.entry : 0;
}
