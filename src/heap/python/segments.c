/*
 * Finds the segments of Python's mimalloc by their headers. A page's live blocks are the carved
 * ones that are on none of its free lists, nor on that of its heap.
 */
#include "format/mimalloc.h"
#include "heap/python/state.h"

enum {
	MOST_REMOTE = 1 << 20,
};

typedef struct {
	python_state *python;
	uint64_t secret; /* What the cookies of this copy of mimalloc have in common. */
	index_map heaps, remote_blocks;
	size_t remote_count;
	bool is_free[UINT16_MAX + 1];
} segment_reader;

static void read_heap(segment_reader *reader, uint64_t heap)
{
	heap_image *image = reader->python->image;
	if (!heap || index_map_get(&reader->heaps, heap) != INDEX_NONE)
		return;
	index_map_set(&reader->heaps, heap, 0);
	for (uint64_t block = image_word(image, heap + MIMALLOC_HEAP_REMOTE_FREE);
	     block && reader->remote_count < MOST_REMOTE;
	     block = image_word(image, block), reader->remote_count++)
		index_map_set(&reader->remote_blocks, block, 0);
}

static void mark_free(segment_reader *reader, const mimalloc_page *page, uint64_t first,
		      uint64_t block)
{
	for (; block; block = image_word(reader->python->image, block)) {
		uint64_t index = (block - first) / page->block_bytes;
		if (index >= page->carved_count || reader->is_free[index])
			return;
		reader->is_free[index] = true;
	}
}

static void add_live_blocks(segment_reader *reader, const mimalloc_page *page, address_range slices)
{
	uint64_t first = slices.start + mimalloc_first_offset(page);
	/* The size of a block of 2 GiB or more is known only from its page. */
	uint64_t block_bytes = page->block_bytes >> 31 ? slices.end - first : page->block_bytes;
	if (page->carved_count > (slices.end - first) / block_bytes)
		return;
	memset(reader->is_free, 0, page->carved_count);
	mark_free(reader, page, first, page->free);
	mark_free(reader, page, first, page->local_free);
	mark_free(reader, page, first, mimalloc_remote_free(page));
	read_heap(reader, page->heap);
	for (uint64_t index = 0; index < page->carved_count; index++) {
		uint64_t block = first + index * block_bytes;
		if (!reader->is_free[index] &&
		    index_map_get(&reader->remote_blocks, block) == INDEX_NONE)
			graph_add_block(reader->python->graph, block, block_bytes, BLOCK_IS_POOLED);
	}
}

static void add_pages(segment_reader *reader, uint64_t address, const mimalloc_segment *segment)
{
	mimalloc_page page;
	for (uint64_t i = 1; i < segment->entry_count; i += MAX(page.slice_count, 1)) {
		image_read(reader->python->image, address + mimalloc_entry_offset(segment, i),
			   &page, sizeof(page));
		if (page.slice_count && page.slice_count <= segment->slice_count - i &&
		    mimalloc_page_is_used(&page))
			add_live_blocks(reader, &page,
					(address_range){ address + i * MIMALLOC_SLICE_BYTES,
							 address + (i + page.slice_count) *
									   MIMALLOC_SLICE_BYTES });
	}
}

/* Returns the end of the segment at an address, or the next address if there is none. */
static uint64_t add_segment(segment_reader *reader, uint64_t address)
{
	heap_image *image = reader->python->image;
	mimalloc_segment segment;
	image_read(image, address, &segment, sizeof(segment));
	uint64_t end = address + mimalloc_segment_bytes(&segment);
	if (end == address || (segment.cookie ^ address) != reader->secret ||
	    !image_region_at(image, end - 1))
		return address + 1;
	graph_add_arena(reader->python->graph, address, end);
	/* One that has been given back keeps its header, though others may lie in the rest. */
	if (!segment.used_count)
		return address + 1;
	add_pages(reader, address, &segment);
	return end;
}

bool segments_add(python_state *python, uint64_t object)
{
	uint64_t at = object - object % MIMALLOC_SEGMENT_BYTES;
	mimalloc_segment sample;
	image_read(python->image, at, &sample, sizeof(sample));
	if (!mimalloc_segment_bytes(&sample))
		return false;
	g_autofree segment_reader *reader = g_new0(segment_reader, 1);
	reader->python = python;
	reader->secret = sample.cookie ^ at;
	/* A header has been written, and so is among the contents. */
	const GArray *contents = python->image->contents;
	at = 0;
	for (size_t i = 0; i < contents->len; i++) {
		address_range used = g_array_index(contents, address_range, i);
		at = MAX(at, used.start);
		while ((at += -at % MIMALLOC_SEGMENT_BYTES) < used.end && at >= used.start)
			at = add_segment(reader, at);
	}
	index_map_clear(&reader->heaps);
	index_map_clear(&reader->remote_blocks);
	return true;
}
