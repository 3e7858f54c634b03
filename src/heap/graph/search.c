#include "capture/sys/system.h"
#include "heap/graph/state.h"

static inline bool is_open(const heap_graph *graph, block_id block)
{
	return block && !graph->paths[block] && !(graph->blocks[block].flags & BLOCK_IS_FREE);
}

static inline void enqueue(heap_graph *graph, block_id block, path_id path)
{
	graph->paths[block] = path;
	graph->state->queue[graph->state->queued_count++] = block;
}

bool search_reach(heap_graph *graph, block_id block, path_id path)
{
	if (!path || !is_open(graph, block))
		return false;
	enqueue(graph, block, path);
	return true;
}

bool search_edge(heap_graph *graph, block_id from, block_id to, step_id step)
{
	return is_open(graph, to) &&
	       search_reach(graph, to,
			    search_extend_from(graph, graph->paths[from], step,
					       graph->blocks[from].type));
}

/* Programs keep tags above an address. With a low address, such a word is more likely a number. */
block_id search_guess(const heap_graph *graph, uint64_t word)
{
	uint64_t untagged = word & ((UINT64_C(1) << ADDRESS_BITS) - 1);
	uint64_t address = untagged >> 32 ? untagged : word;
	const graph_state *state = graph->state;
	if (address - state->lowest >= state->highest - state->lowest)
		return 0;
	block_id block = graph_find_block(graph, address);
	return is_open(graph, block) ? block : 0;
}

static void search_page_words(heap_graph *graph, uint64_t start, uint64_t end, path_id path)
{
	const uint8_t *bytes = image_view(graph->image, start);
	for (size_t offset = 0; offset + sizeof(uint64_t) <= end - start;
	     offset += sizeof(uint64_t)) {
		uint64_t word;
		memcpy(&word, bytes + offset, sizeof(word));
		block_id block = search_guess(graph, word);
		if (block)
			enqueue(graph, block, path);
	}
}

void search_words(heap_graph *graph, uint64_t start, uint64_t end, path_id path)
{
	start += -start % sizeof(uint64_t);
	while (path && start < end) {
		/* Most of a long block may never have been touched. */
		address_range part = { start, end };
		if (end - start > IMAGE_PAGE_BYTES)
			part = image_next_content(graph->image, part);
		for (start = part.start; start < part.end;) {
			uint64_t length = smaller(part.end - start,
						  IMAGE_PAGE_BYTES - start % IMAGE_PAGE_BYTES);
			search_page_words(graph, start, start + length, path);
			start += length;
		}
	}
}

void search_hide_word(heap_graph *graph, uint64_t place)
{
	g_array_append_val(graph->state->hidden,
			   ((address_range){ place, place + sizeof(uint64_t) }));
}

static void follow(heap_graph *graph, block_id id)
{
	const GArray *languages = graph->state->languages;
	for (size_t i = 0; i < languages->len; i++) {
		const open_language *language = &g_array_index(languages, open_language, i);
		if (language->operations->follow &&
		    language->operations->follow(language->state, id))
			return;
	}
	const heap_block *block = &graph->blocks[id];
	search_words(graph, block->address, block_end(block), graph->paths[id]);
}

void search_spread(heap_graph *graph)
{
	graph_state *state = graph->state;
	for (uint32_t next = 0; next < state->queued_count; next++) {
		if (next + PREFETCH_DISTANCE < state->queued_count) {
			__builtin_prefetch(&graph->blocks[state->queue[next + PREFETCH_DISTANCE]]);
			uint64_t address =
				graph->blocks[state->queue[next + PREFETCH_DISTANCE / 2]].address;
			__builtin_prefetch(image_view(graph->image, address));
		}
		follow(graph, state->queue[next]);
		if (next % 4 == 0)
			workspace_step(state->room);
	}
	state->queued_count = 0;
}
