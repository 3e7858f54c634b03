/*
 * How the copy of mimalloc 2.1.2 in CPython lays out its memory. A segment is aligned, and is cut
 * into slices. A page is a run of slices with blocks of one size. The segment's first slice has its
 * header, with an entry for each slice. build-aux/python-heap-layout checks this against the
 * source.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The text of a dump's pieces that are its segments. */
#define MIMALLOC_OF_PYTHON "Python's mimalloc"

enum {
	MIMALLOC_SEGMENT_BYTES = 32 << 20, /* One that holds a single huge block has any size. */
	MIMALLOC_SLICE_BYTES = 64 << 10,
	MIMALLOC_SLICE_COUNT = MIMALLOC_SEGMENT_BYTES / MIMALLOC_SLICE_BYTES,
	MIMALLOC_ENTRY_BYTES = 80,
	MIMALLOC_FREE_THREADED_ENTRY_BYTES = 96,
	/* In a heap: the list of blocks that other threads have freed in its full pages. */
	MIMALLOC_HEAP_REMOTE_FREE = 2840,
};

/* The start of a slice's entry. Only that of a page's first slice is whole. */
typedef struct {
	uint32_t slice_count, slice_offset;
	uint8_t bits, debug_offset;
	uint16_t carved_count, reserved_count, flags;
	uint64_t free; /* Each free block begins with the address of the next. */
	uint32_t used_count;
	uint32_t block_bytes; /* 0 if the slices are free. */
	uint64_t local_free;
	uint64_t remote_free; /* Its low two bits are flags. */
	uint64_t heap;
} mimalloc_page;

typedef struct {
	uint64_t origin[4], size_bytes, purging[21], used_count;
	uint64_t cookie; /* Its address, XORed with a number that each copy of mimalloc draws. */
	uint64_t slice_count, header_slice_count, is_huge, entry_count, thread;
	mimalloc_page first; /* The entry of the header's own slice. */
	uint64_t first_links[3];
	uint32_t second_slice_count; /* It is 0 where the first entry is longer. */
} mimalloc_segment;

/* Returns the size of a segment, or 0 if the header is not a segment's. */
static inline uint64_t mimalloc_segment_bytes(const mimalloc_segment *segment)
{
	uint64_t count = segment->slice_count;
	bool is_segment = count > 1 && count <= UINT32_MAX &&
			  segment->size_bytes == count * MIMALLOC_SLICE_BYTES &&
			  segment->header_slice_count == 1 && segment->first.slice_count == 1 &&
			  segment->entry_count ==
				  (count < MIMALLOC_SLICE_COUNT ? count : MIMALLOC_SLICE_COUNT);
	return is_segment ? segment->size_bytes : 0;
}

/* Returns where in a segment the entry of a slice is. */
static inline uint64_t mimalloc_entry_offset(const mimalloc_segment *segment, uint64_t slice)
{
	return offsetof(mimalloc_segment, first) +
	       slice * (segment->second_slice_count ? MIMALLOC_ENTRY_BYTES
						    : MIMALLOC_FREE_THREADED_ENTRY_BYTES);
}

/* Whether the entry of a page's first slice is that of a page with blocks in use. */
static inline bool mimalloc_page_is_used(const mimalloc_page *page)
{
	return page->used_count && page->block_bytes >= sizeof(uint64_t) &&
	       page->block_bytes % sizeof(uint64_t) == 0 &&
	       page->used_count <= page->carved_count && page->carved_count <= page->reserved_count;
}

/* Returns the first of the blocks that other threads have freed in a page, or 0. */
static inline uint64_t mimalloc_remote_free(const mimalloc_page *page)
{
	return page->remote_free & ~UINT64_C(3);
}

/* Returns where a page's first block lies in it. Small blocks are moved to spare the cache. */
static inline uint32_t mimalloc_first_offset(const mimalloc_page *page)
{
	return page->block_bytes <= 64    ? 3 * page->block_bytes
	       : page->block_bytes <= 512 ? page->block_bytes
					  : 0;
}
