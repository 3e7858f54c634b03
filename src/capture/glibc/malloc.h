/* The layout of glibc's heap on a 64-bit processor, from its malloc/malloc.c and malloc/arena.c. */
#pragma once

#include "capture/sys/system.h"

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* The size and the alignment of each heap of a thread's arena, and with glibc.malloc.hugetlb=2. */
#define ARENA_BYTES (UINT64_C(64) << 20)
#define SMALL_ARENA_BYTES (UINT64_C(8) << 20)

enum {
	CHUNK_FOLLOWS_USED = 1, /* The chunk before it is in use, in a fast bin or in a tcache. */
	CHUNK_IS_MMAPPED = 2,
	CHUNK_OF_THREAD_ARENA = 4,
	CHUNK_FLAGS = 7,
	CHUNK_ALIGNMENT = 16,
	SMALLEST_CHUNK_BYTES = 32,

	FAST_BIN_COUNT = 10, /* Each has chunks of one size, from the smallest up. */
	BIN_COUNT = 127,     /* The last is never used. */
	UNSORTED_BIN = 0,
	FIRST_PAGE_BIN = 98 /* The bins before it, but for the unsorted, have chunks under 4 KiB. */
};

/* previous_bytes is the size of the chunk before, if that is free, and otherwise its last bytes. */
typedef struct {
	uint64_t previous_bytes, size_and_flags;
} chunk_header;

/*
 * What follows the header of a free chunk: the addresses of the next and the previous in its bin. A
 * bin is a ring, in which the bin itself stands as a chunk that has only its links.
 */
typedef struct {
	uint64_t to[2];
} chunk_links;

/* The middle of struct malloc_state. Until glibc 2.42, the fast bins come just before it. */
typedef struct {
	uint64_t top, last_remainder;
	chunk_links bins[BIN_COUNT];
	uint64_t bin_map[2];
	uint64_t next; /* The start of the next arena, in a ring of all. */
} arena_lists;

/* The rest of struct malloc_state. */
typedef struct {
	uint64_t next_free, thread_count, system_bytes, most_system_bytes;
} arena_tail;

/* The start of struct heap_info, with which each heap of a thread's arena begins. */
typedef struct {
	uint64_t arena, previous, size_bytes, writable_bytes;
} heap_header;

/* Returns the address by which a ring refers to its bin. arena is that of the arena_lists. */
static inline uintptr_t bin_address(uintptr_t arena, size_t bin)
{
	return arena + offsetof(arena_lists, bins[bin]) - sizeof(chunk_header);
}

static inline uint64_t chunk_bytes(chunk_header header)
{
	return header.size_and_flags & ~(uint64_t)CHUNK_FLAGS;
}

/* Returns the size of the mapping that begins with this header, or 0 if no large block does. */
static inline uint64_t mapped_chunk_bytes(chunk_header header)
{
	/* Since glibc 2.43 the size leaves the header out. */
	uint64_t size_bytes = page_ceiling(chunk_bytes(header));
	uint64_t rest_bytes = size_bytes - chunk_bytes(header);
	bool is_mapped = !header.previous_bytes &&
			 (header.size_and_flags & CHUNK_FLAGS) == CHUNK_IS_MMAPPED &&
			 (!rest_bytes || rest_bytes == sizeof(header)) &&
			 !(header.size_and_flags >> USER_ADDRESS_BITS);
	return is_mapped ? size_bytes : 0;
}

/* Until glibc 2.34 the file had its version in its name, as in libc-2.28.so. */
static inline bool path_is_libc(const char *path)
{
	const char *name = strrchr(path, '/') ?: "";
	return strcmp(name, "/libc.so.6") == 0 ||
	       strncmp(name, "/libc-2.", strlen("/libc-2.")) == 0;
}
