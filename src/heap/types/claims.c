/* Decides between the types and the paths that different pointers give to one block. */
#include "heap/types/state.h"

enum {
	/* glibc rounds up, keeps a remainder that is too small to split off, and aligns. */
	CHUNK_SLACK_BYTES = 32,
	CHUNK_STEP_BYTES = 16,
	SMALLEST_BYTES = 24,
	ALIGNED_SLACK_BYTES = 64,
	MAPPED_HEADER_BYTES = 16,
	IN_OWNED = 1,
	IN_POINTED = 2,
};

block_id claim_find(const types_state *types, uint64_t address)
{
	const heap_graph *graph = types->graph;
	if (address < graph->blocks[1].address ||
	    address >= block_end(&graph->blocks[graph->block_count]))
		return 0;
	block_id id = graph_find_block(graph, address);
	const heap_block *block = &graph->blocks[id];
	/* A block that has a type and no claim was given the type by another language. */
	bool is_foreign =
		block->flags >= BLOCK_LANGUAGE_BIT || (block->type && !types->claims[id].strength);
	return is_foreign || block->flags & BLOCK_IS_FREE ? 0 : id;
}

/* A mapped chunk ends with its last page, and any other a word into the next chunk. */
static bool is_mapped(const heap_block *block)
{
	return block_end(block) % page_size() == 0;
}

bool claim_fits(const types_state *types, block_id id, uint64_t size_bytes)
{
	uint64_t requested_bytes = graph_requested_bytes(types->graph, id);
	const heap_block *block = &types->graph->blocks[id];
	if (requested_bytes || size_bytes > block->size_bytes)
		return size_bytes == requested_bytes;
	uint64_t slack_bytes =
		is_mapped(block) ? page_size() + MAPPED_HEADER_BYTES
		: block->address % ALIGNED_SLACK_BYTES || size_bytes % CHUNK_SLACK_BYTES
			? CHUNK_SLACK_BYTES
			: ALIGNED_SLACK_BYTES;
	return size_bytes && (block->size_bytes <= SMALLEST_BYTES + CHUNK_STEP_BYTES ||
			      block->size_bytes - size_bytes < slack_bytes);
}

bool claim_fits_closely(const types_state *types, block_id id, uint64_t size_bytes)
{
	const heap_block *block = &types->graph->blocks[id];
	return claim_fits(types, id, size_bytes) &&
	       (block->size_bytes - size_bytes < CHUNK_STEP_BYTES ||
		block->size_bytes <= SMALLEST_BYTES || is_mapped(block) ||
		graph_requested_bytes(types->graph, id));
}

void claim_path(types_state *types, block_id id, path_id path, edge_strength edge)
{
	block_claim *claim = &types->claims[id];
	if (search_reach(types->graph, id, path) || (claim->edge && claim->edge < edge)) {
		types->graph->paths[id] = path;
		claim->edge = edge;
	}
}

static void enqueue(types_state *types, block_id id, edge_strength edge)
{
	unsigned bit = edge == EDGE_OF_OWNER ? IN_OWNED : IN_POINTED;
	block_queue *queue = bit == IN_OWNED ? &types->owned : &types->pointed;
	if (types->claims[id].queues & bit)
		return;
	types->claims[id].queues |= bit;
	uint64_t place = (uint64_t)queue->head + queue->count++;
	queue->blocks[place > types->graph->block_count ? place - types->graph->block_count - 1
							: place] = id;
}

/* A block that is in both queues is walked once, from the first. */
block_id claim_next(types_state *types)
{
	while (types->owned.count || types->pointed.count) {
		block_queue *queue = types->owned.count ? &types->owned : &types->pointed;
		block_id id = queue->blocks[queue->head];
		queue->head = queue->head == types->graph->block_count ? 0 : queue->head + 1;
		queue->count--;
		block_claim *claim = &types->claims[id];
		claim->queues &= queue == &types->owned ? ~IN_OWNED : ~IN_POINTED;
		if (!claim->is_due)
			continue;
		claim->is_due = false;
		claim->edge = EDGE_SETTLED;
		return id;
	}
	return 0;
}

/* A pointer to a base or to a first member says nothing against the whole. */
static claim_strength settle(types_state *types, shape *old, shape *new)
{
	if (shape_name(types, old) == shape_name(types, new) ||
	    (!new->order &&shape_begins_with(types, old, new)))
		return CLAIM_NONE;
	return shape_begins_with(types, new, old) ? CLAIM_OF_POINTER : CLAIM_DISPUTED;
}

void claim_make(types_state *types, block_id id, block_claim made, edge_strength edge)
{
	block_claim *claim = &types->claims[id];
	shape *layout = types->shapes->pdata[made.shape];
	if (!layout || made.strength < claim->strength)
		return;
	if (made.strength == claim->strength) {
		if (made.shape == claim->shape)
			return;
		if (made.strength == CLAIM_OF_POINTER)
			made.strength = settle(types, claim_shape(types, id), layout);
		else if (made.strength != CLAIM_OF_PREFIX ||
			 layout->size_bytes <= claim_shape(types, id)->size_bytes)
			return;
		if (!made.strength)
			return;
	}
	made.edge = claim->edge;
	made.queues = claim->queues;
	made.is_put_off = claim->is_put_off;
	made.has_skipped = claim->has_skipped;
	made.is_due = made.strength != CLAIM_DISPUTED;
	*claim = made;
	heap_block *block = &types->graph->blocks[id];
	block->type =
		made.is_due && made.strength != CLAIM_OF_PREFIX ? shape_name(types, layout) : 0;
	block->flags = (block->flags & ~BLOCK_IS_PART) | (layout->is_part ? BLOCK_IS_PART : 0);
	if (made.is_due && (layout->order == ARRANGED_OPAQUE ||
			    !shape_slots(types, layout->element ?: layout)->len))
		claim->is_due = false;
	if (claim->is_due)
		enqueue(types, id, edge);
}

static uint64_t count_empty_buckets(const types_state *types, const heap_block *index)
{
	uint64_t count = 0;
	for (uint64_t at = index->address; at + WORD_BYTES <= block_end(index); at += WORD_BYTES)
		count += !image_word(types->image, at);
	return count;
}

bool claim_measure(types_state *types, block_id id, block_use *use)
{
	const heap_block *block = &types->graph->blocks[id];
	const shape *layout = claim_shape(types, id);
	if (!layout || block->type != layout->name || !block->type)
		return false;
	if (layout->order == ARRANGED_OPAQUE) {
		*use = (block_use){ .unused_bytes =
					    layout->owner.sort == TYPE_OF_NODES
						    ? count_empty_buckets(types, block) * WORD_BYTES
						    : 0 };
		return true;
	}
	if (!layout->size_bytes)
		return false;
	block_claim claim = types->claims[id];
	uint64_t start = (uint64_t)block->address + claim.first;
	if (layout->order == ARRANGED_ALONE && !layout->has_tail)
		use->content = (address_range){ start, start + layout->size_bytes };
	else if (layout->order == ARRANGED_IN_ROW)
		use->content = (address_range){ start, start + claim.count * layout->size_bytes };
	else if (layout->order)
		use->content = (address_range){ 0 };
	/* A string of zeros is a buffer that waits to be written, and cannot be shared. */
	if (layout->owner.sort == TYPE_OF_STRING && !image_word(types->image, start))
		use->content = (address_range){ 0 };
	use->unused_bytes = (uint64_t)(claim.capacity - claim.count) * layout->size_bytes;
	return true;
}
