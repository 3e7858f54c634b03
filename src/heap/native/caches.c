/*
 * glibc's tcaches and fast bins: lists of free chunks, each of one size, that are linked one way.
 */
#include "capture/glibc/malloc.h"
#include "heap/native/chunks.h"

/* A thread's tcache is itself a block: a count for each bin, and then each bin's first block. */
static const struct {
	uint16_t usable_bytes, count_bytes, bin_count;
	bool counts_down;
} tcache_layouts[] = {
	{ 584, 1, 64, false }, /* Until glibc 2.29. */
	{ 648, 2, 64, false },
	{ 760, 2, 76, true }, /* Since 2.42, with bins for large chunks too. */
};

enum {
	SMALL_BIN_COUNT = 64
};

/* Returns the block of malloc's that starts at an address and has a bin's size, or 0. */
static block_id block_of_bin(const heap_graph *graph, uint64_t address, size_t bin)
{
	block_id id = graph_find_block(graph, address);
	const heap_block *block = &graph->blocks[id];
	uint64_t usable_bytes = SMALLEST_CHUNK_BYTES + bin * CHUNK_ALIGNMENT - sizeof(uint64_t);
	return id && block->address == address &&
			       !(block->flags & (BLOCK_IS_FREE | BLOCK_IS_POOLED)) &&
			       (bin < SMALL_BIN_COUNT ? block->size_bytes == usable_bytes
						      : block->size_bytes >= usable_bytes)
		       ? id
		       : 0;
}

/*
 * Returns the next block of a list. Since glibc 2.32 a link is scrambled with its own address. A
 * fast bin's links are to headers, which come lead_bytes before their blocks.
 */
static uint64_t next_in_list(const heap_graph *graph, uint64_t block, size_t bin, size_t lead_bytes)
{
	uint64_t link = image_word(graph->image, block), plain = link ^ block >> 12;
	link = !plain || block_of_bin(graph, plain + lead_bytes, bin) ? plain : link;
	return link ? link + lead_bytes : 0;
}

/* A double free makes a loop, which ends at a block that is already marked. */
static void mark_list(heap_graph *graph, uint64_t block, size_t bin, size_t lead_bytes)
{
	for (block_id id; (id = block_of_bin(graph, block, bin));) {
		graph->blocks[id].flags |= BLOCK_IS_FREE;
		block = next_in_list(graph, block, bin, lead_bytes);
	}
}

static uint64_t first_of_bin(const heap_graph *graph, uint64_t tcache, size_t layout, size_t bin)
{
	size_t counts_bytes =
		(size_t)tcache_layouts[layout].count_bytes * tcache_layouts[layout].bin_count;
	return image_word(graph->image, tcache + counts_bytes + bin * sizeof(uint64_t));
}

/* A thread may have been stopped between changing a list and its count, so one bin may be off. */
static bool is_tcache(const heap_graph *graph, uint64_t tcache, size_t layout)
{
	size_t sound_count = 0, odd_count = 0;
	for (size_t bin = 0; bin < SMALL_BIN_COUNT && odd_count < 2; bin++) {
		uint64_t block = first_of_bin(graph, tcache, layout, bin);
		if (block && !block_of_bin(graph, block, bin))
			return false;
		uint16_t count = 0, length = 0;
		size_t count_bytes = tcache_layouts[layout].count_bytes;
		image_read(graph->image, tcache + bin * count_bytes, &count, count_bytes);
		uint16_t limit = tcache_layouts[layout].counts_down ? UINT8_MAX : count;
		for (; length < limit && block && block_of_bin(graph, block, bin); length++)
			block = next_in_list(graph, block, bin, 0);
		bool is_sound = !block && (tcache_layouts[layout].counts_down || length == count);
		sound_count += is_sound && length;
		odd_count += !is_sound;
	}
	return sound_count && odd_count < 2;
}

static void mark_if_tcache(heap_graph *graph, const heap_block *block)
{
	for (size_t layout = 0; layout < G_N_ELEMENTS(tcache_layouts); layout++) {
		/* A chunk is given whole if the rest would be too small to be another. */
		if (block->size_bytes - (uint64_t)tcache_layouts[layout].usable_bytes >
			    CHUNK_ALIGNMENT ||
		    !is_tcache(graph, block->address, layout))
			continue;
		for (size_t bin = 0; bin < tcache_layouts[layout].bin_count; bin++)
			mark_list(graph, first_of_bin(graph, block->address, layout, bin), bin, 0);
	}
}

void chunks_mark_cached(heap_graph *graph, const GArray *arenas)
{
	for (size_t i = 0; i < arenas->len; i++) {
		uint64_t heads =
			g_array_index(arenas, uint64_t, i) - FAST_BIN_COUNT * sizeof(uint64_t);
		for (size_t bin = 0; bin < FAST_BIN_COUNT; bin++)
			mark_list(graph,
				  image_word(graph->image, heads + bin * sizeof(uint64_t)) +
					  sizeof(chunk_header),
				  bin, sizeof(chunk_header));
	}
	for (block_id id = 1; id <= graph->block_count; id++) {
		if (!(graph->blocks[id].flags &
		      (BLOCK_IS_POOLED | BLOCK_IS_RECORDED | BLOCK_IS_FREE)))
			mark_if_tcache(graph, &graph->blocks[id]);
		if (id % 64 == 0)
			workspace_step(graph->state->room);
	}
}
