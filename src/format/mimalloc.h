/*
 * How the copy of mimalloc 2.1.2 in CPython lays out its memory. A segment is aligned, and is cut
 * into slices. A page is a run of slices with blocks of one size. The segment's first slice has its
 * header, with an entry for each slice. build-aux/python-heap-layout checks this against the
 * source.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The text of a dump's pieces that are its segments. */
#define MIMALLOC_OF_PYTHON "Python's mimalloc"

enum {
	MIMALLOC_SEGMENT_BYTES = 32 << 20, /* One that holds a single huge block has any size. */
	MIMALLOC_SLICE_BYTES = 64 << 10,
	MIMALLOC_SLICE_COUNT = MIMALLOC_SEGMENT_BYTES / MIMALLOC_SLICE_BYTES,
	MIMALLOC_ENTRY_BYTES = 80,
	MIMALLOC_FREE_THREADED_ENTRY_BYTES = 96,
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
