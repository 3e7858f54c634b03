/*
 * Judges the blocks to which no known reference leads. An extension may keep references where the
 * search did not look, as in a numpy array of records. So a block is lost only if no word of a
 * reached block points into it, as in a native program.
 */
#include "capture/sys/system.h"
#include "heap/python/state.h"

enum {
	FILTER_PAGES = 1 << 18
};

static size_t filter_place(uint64_t address)
{
	return address / IMAGE_PAGE_BYTES % FILTER_PAGES;
}

static bool is_unreached(const heap_graph *graph, block_id id)
{
	return !graph->paths[id] && !(graph->blocks[id].flags & BLOCK_IS_FREE);
}

/* Returns a flag for the pages that may have an unreached block, or NULL if there is none. */
static bool *make_filter(const heap_graph *graph)
{
	bool *filter = NULL;
	for (block_id id = 1; id <= graph->block_count; id = graph_next(graph, id)) {
		if (!is_unreached(graph, id))
			continue;
		filter = filter ?: g_new0(bool, FILTER_PAGES);
		const heap_block *block = &graph->blocks[id];
		uint64_t count = smaller(block->size_bytes / IMAGE_PAGE_BYTES + 1, FILTER_PAGES);
		for (uint64_t i = 0; i < count; i++)
			filter[filter_place(block->address + i * IMAGE_PAGE_BYTES)] = true;
		filter[filter_place(block_end(block) - 1)] = true;
	}
	return filter;
}

static void search_part(python_state *python, address_range part)
{
	while (part.start + WORD_BYTES <= part.end) {
		const uint8_t *bytes = image_view(python->image, part.start);
		uint64_t length = smaller(part.end - part.start,
					  IMAGE_PAGE_BYTES - part.start % IMAGE_PAGE_BYTES);
		for (size_t at = 0; at + WORD_BYTES <= length; at += WORD_BYTES) {
			uint64_t word;
			memcpy(&word, bytes + at, sizeof(word));
			if (python->unreached_pages[filter_place(word)])
				search_reach(python->graph, block_at(python, word),
					     python->counted);
		}
		part.start += length;
	}
}

void leaked_search_words(python_state *python, block_id id)
{
	const heap_block *block = &python->graph->blocks[id];
	if (!python->unreached_pages || block->flags & BLOCK_IS_LEAF)
		return;
	for (address_range rest = { object_address(block), block_end(block) };
	     rest.start < rest.end;) {
		address_range part = rest.end - rest.start > IMAGE_PAGE_BYTES
					     ? image_next_content(python->image, rest)
					     : rest;
		search_part(python, part);
		rest.start = part.end;
	}
}

void leaked_search_objects(python_state *python, path_id holder)
{
	heap_graph *graph = python->graph;
	/* Those with more references than edges come first, since they hold the others. */
	for (int is_root = true; is_root >= false; is_root--) {
		unsigned wanted = BLOCK_IS_OBJECT | (is_root ? BLOCK_IS_KEPT : 0);
		for (block_id id = 1; id <= graph->block_count; id = graph_next(graph, id))
			if ((graph->blocks[id].flags & wanted) == wanted)
				search_reach(graph, id, holder);
		search_spread(graph);
	}
}

void leaked_search(python_state *python)
{
	heap_graph *graph = python->graph;
	g_autofree bool *filter = python->unreached_pages = make_filter(graph);
	if (!filter)
		return;
	python->counted = search_holder(graph, HELD_BY_OTHER, "[reference count]");
	for (block_id id = 1; id <= graph->block_count; id = graph_next(graph, id)) {
		if (graph->paths[id])
			leaked_search_words(python, id);
	}
	search_spread(graph);
	python->unreached_pages = NULL;

	/* This gives the buffers their types. The engine finds the lost structures by itself. */
	path_id lost = search_lost_holder(graph, 0);
	leaked_search_objects(python, lost);
	for (block_id id = 1; id <= graph->block_count; id = graph_next(graph, id))
		graph->paths[id] = graph->paths[id] == lost ? 0 : graph->paths[id];
}
