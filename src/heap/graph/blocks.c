/* Collects blocks in any order, and sorts them by merging the ascending runs in which they came. */
#include "heap/graph/index.h"

enum {
	BATCH_BLOCKS = 1 << 16,
	BLOCK_SIZE_BITS = 40,
	BLOCK_ADDRESS_BITS = 48,
	BLOCKS_PER_STEP = 64,
};

/* Until the blocks are sorted, a recorded one has its bucket in place of a type. */
static void add(heap_graph *graph, uint64_t address, uint64_t size_bytes, unsigned flags,
		uint32_t bucket)
{
	graph_state *state = graph->state;
	if (size_bytes >> BLOCK_SIZE_BITS ||
	    (address | (address + size_bytes)) >> BLOCK_ADDRESS_BITS)
		return;
	size_t place = state->added_count % BATCH_BLOCKS;
	state->has_no_room |= state->added_count >= UINT32_MAX - BATCH_BLOCKS;
	if (!place && !state->has_no_room)
		g_ptr_array_add(state->batches,
				graph_take(graph, BATCH_BLOCKS * sizeof(heap_block)));
	if (state->has_no_room)
		return;
	heap_block *batch = state->batches->pdata[state->batches->len - 1];
	batch[place] = (heap_block){ address, flags, size_bytes ?: 1, bucket };
	state->added_count++;
	if (place % BLOCKS_PER_STEP == 0)
		workspace_step(state->room);
}

void graph_add_block(heap_graph *graph, uint64_t address, uint64_t size_bytes, unsigned flags)
{
	add(graph, address, size_bytes, flags, 0);
}

/* A block needs a byte to be found by, so a flag that has no use yet tells an empty one. */
void graph_add_recorded(heap_graph *graph, uint64_t address, uint64_t size_bytes, uint32_t bucket)
{
	graph->state->has_records = true;
	add(graph, address, size_bytes, BLOCK_IS_RECORDED | (size_bytes ? 0 : BLOCK_MAY_LEAD),
	    bucket);
}

void graph_add_arena(heap_graph *graph, uint64_t start, uint64_t end)
{
	if (start < end)
		g_array_append_val(graph->state->arenas, ((address_range){ start, end }));
}

static void join_arenas(GArray *arenas)
{
	address_range *ranges = (address_range *)arenas->data;
	size_t kept = 0;
	for (size_t i = 0; i < arenas->len; i++)
		if (kept && ranges[i].start <= ranges[kept - 1].end)
			ranges[kept - 1].end = MAX(ranges[kept - 1].end, ranges[i].end);
		else
			ranges[kept++] = ranges[i];
	g_array_set_size(arenas, kept);
}

/* Ascending blocks of one batch, as places among all that were added. */
typedef struct {
	uint64_t address;
	uint32_t next, end;
} block_run;

static heap_block *added_block(const graph_state *state, uint32_t place)
{
	return (heap_block *)state->batches->pdata[place / BATCH_BLOCKS] + place % BATCH_BLOCKS;
}

static GArray *find_runs(graph_state *state)
{
	GArray *runs = g_array_new(FALSE, FALSE, sizeof(block_run));
	uint64_t last = 0;
	for (uint32_t place = 0; place < state->added_count; place++) {
		uint64_t address = added_block(state, place)->address;
		if (place % BATCH_BLOCKS == 0 || address < last)
			g_array_append_val(runs, ((block_run){ address, place, place }));
		g_array_index(runs, block_run, runs->len - 1).end++;
		last = address;
		if (place % BLOCKS_PER_STEP == 0)
			workspace_step(state->room);
	}
	return runs;
}

static bool run_precedes(const block_run *a, const block_run *b)
{
	return a->address != b->address ? a->address < b->address : a->next < b->next;
}

/* The runs are a binary heap. */
static void sift_down(block_run *runs, size_t count, size_t at)
{
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && run_precedes(&runs[child + 1], &runs[child]);
		if (run_precedes(&runs[at], &runs[child]))
			return;
		block_run moved = runs[at];
		runs[at] = runs[child];
		runs[child] = moved;
	}
}

/* Whether an arena lies inside the block. Arenas that hold the block itself begin before it. */
static bool hosts_arena(const GArray *arenas, size_t *next_arena, const heap_block *block)
{
	const address_range *ranges = (const address_range *)arenas->data;
	while (*next_arena < arenas->len && ranges[*next_arena].start < block->address)
		++*next_arena;
	return !(block->flags & BLOCK_IS_POOLED) && *next_arena < arenas->len &&
	       ranges[*next_arena].end <= block_end(block) &&
	       ranges[*next_arena].end - ranges[*next_arena].start >= IMAGE_PAGE_BYTES;
}

static void append(heap_graph *graph, heap_block added)
{
	block_record record = { added.flags & BLOCK_MAY_LEAD ? 0 : added.size_bytes, added.type };
	bool is_recorded = added.flags & BLOCK_IS_RECORDED;
	bool may_be_new = !is_recorded || graph->state->has_all_records;
	added.type = 0;
	added.flags &= ~BLOCK_MAY_LEAD;
	heap_block *last = &graph->blocks[graph->block_count];
	if (graph->block_count && added.address == last->address) {
		/* A program may use all that its allocator gave it, beyond what it asked for. */
		if ((added.flags ^ last->flags) & BLOCK_IS_RECORDED)
			last->size_bytes =
				MAX((uint64_t)last->size_bytes, (uint64_t)added.size_bytes);
		last->flags |= added.flags;
	} else if (may_be_new && added.address >= block_end(last)) {
		graph->blocks[++graph->block_count] = added;
	} else if (may_be_new && is_recorded && !(last->flags & BLOCK_IS_RECORDED)) {
		*last = added;
	} else {
		return;
	}
	if (is_recorded)
		graph->state->records[graph->block_count] = record;
}

static void merge_runs(heap_graph *graph)
{
	graph_state *state = graph->state;
	g_autoptr(GArray) found = find_runs(state);
	block_run *runs = (block_run *)found->data;
	size_t count = found->len, next_arena = 0;
	for (size_t i = count / 2; i-- > 0;)
		sift_down(runs, count, i);
	g_autofree uint32_t *merged_counts = g_new0(uint32_t, state->batches->len);
	while (count) {
		uint32_t place = runs[0].next++, batch = place / BATCH_BLOCKS;
		heap_block *block = added_block(state, place);
		if (!hosts_arena(state->arenas, &next_arena, block))
			append(graph, *block);
		if (runs[0].next < runs[0].end)
			runs[0].address = block[1].address;
		else
			runs[0] = runs[--count];
		sift_down(runs, count, 0);
		if (++merged_counts[batch] == BATCH_BLOCKS)
			workspace_give(state->room, state->batches->pdata[batch]);
		if (place % BLOCKS_PER_STEP == 0)
			workspace_step(state->room);
	}
}

bool graph_index(heap_graph *graph)
{
	graph_state *state = graph->state;
	/* A block that ends after every address follows the last, to end any search. */
	graph->blocks = graph_take(graph, (state->added_count + 2) * sizeof(heap_block));
	if (state->has_records)
		state->records = graph_take(graph, (state->added_count + 1) * sizeof(block_record));
	if (state->has_no_room)
		return false;
	range_list_sort(state->arenas);
	merge_runs(graph);
	join_arenas(state->arenas);
	graph->blocks[graph->block_count + 1] =
		(heap_block){ (UINT64_C(1) << BLOCK_ADDRESS_BITS) - 1, .size_bytes = 1 };

	index_build(graph);
	graph->paths = graph_take_table(graph, sizeof(path_id));
	state->queue = graph_take_table(graph, sizeof(block_id));
	return !state->has_no_room;
}
