#include "heap/graph/index.h"

enum {
	ZONE_SHIFT = 20,
	GRANULE_SHIFT = 8,
	ZONE_GRANULES = 1 << (ZONE_SHIFT - GRANULE_SHIFT),
	FEW_BLOCKS = 16,
};

typedef struct {
	uint64_t start, end;
	block_id block;
} large_block;

/* Adds the zone with this number, whose first block is given. Returns its count of tables. */
static uint32_t add_zone(heap_graph *graph, uint64_t number, block_id first, uint32_t table_count)
{
	graph_state *state = graph->state;
	bool is_dense = first + FEW_BLOCKS <= graph->block_count &&
			graph->blocks[first + FEW_BLOCKS].address >> ZONE_SHIFT == number;
	index_map_set(&state->zone_numbers, number, state->zones->len);
	g_array_append_val(state->zones, ((block_zone){ first, is_dense ? table_count + 1 : 0 }));
	return is_dense;
}

static uint32_t add_zones(heap_graph *graph)
{
	uint32_t table_count = 0;
	uint64_t last_zone = UINT64_MAX;
	for (block_id id = 1; id <= graph->block_count; id++) {
		const heap_block *block = &graph->blocks[id];
		uint64_t first = (uint64_t)block->address >> ZONE_SHIFT,
			 last = (block_end(block) - 1) >> ZONE_SHIFT;
		if (first != last_zone)
			table_count += add_zone(graph, first, id, table_count);
		if (last != first)
			table_count += add_zone(graph, last, id, table_count);
		if (last > first + 1)
			g_array_append_val(graph->state->large,
					   ((large_block){ block->address, block_end(block), id }));
		last_zone = last;
		if (id % 64 == 0)
			workspace_step(graph->state->room);
	}
	return table_count;
}

void index_build(heap_graph *graph)
{
	graph_state *state = graph->state;
	state->large = g_array_new(FALSE, FALSE, sizeof(large_block));
	state->lowest = graph->blocks[1].address;
	state->highest = MAX(block_end(&graph->blocks[graph->block_count]), state->lowest);
	state->granules =
		graph_take(graph, (size_t)add_zones(graph) * ZONE_GRANULES * sizeof(block_id));
	for (size_t i = 0; state->granules && i < state->zones->len; i++) {
		block_zone zone = g_array_index(state->zones, block_zone, i);
		if (!zone.table)
			continue;
		block_id id = zone.first,
			 *table = state->granules + (size_t)(zone.table - 1) * ZONE_GRANULES;
		uint64_t start = (uint64_t)graph->blocks[id + 1].address >> ZONE_SHIFT
										    << ZONE_SHIFT;
		for (size_t granule = 0; granule < ZONE_GRANULES; granule++) {
			while (block_end(&graph->blocks[id]) <= start + (granule << GRANULE_SHIFT))
				id++;
			table[granule] = id;
			if (granule % 16 == 0)
				workspace_step(state->room);
		}
	}
}

block_id graph_find_block(const heap_graph *graph, uint64_t address)
{
	const graph_state *state = graph->state;
	if (address - state->lowest >= state->highest - state->lowest)
		return 0;
	uint32_t number = index_map_get(&state->zone_numbers, address >> ZONE_SHIFT);
	if (number == INDEX_NONE) {
		size_t index = range_list_after(state->large, address);
		const large_block *large = (const large_block *)state->large->data;
		return index < state->large->len && large[index].start <= address
			       ? large[index].block
			       : 0;
	}
	block_zone zone = g_array_index(state->zones, block_zone, number);
	block_id id = zone.table ? state->granules[(size_t)(zone.table - 1) * ZONE_GRANULES +
						   (address >> GRANULE_SHIFT) % ZONE_GRANULES]
				 : zone.first;
	while (block_end(&graph->blocks[id]) <= address)
		id++;
	return graph->blocks[id].address <= address ? id : 0;
}

block_id graph_block_after(const heap_graph *graph, uint64_t address)
{
	block_id low = 1;
	for (block_id high = graph->block_count + 1; low < high;) {
		block_id middle = low + (high - low) / 2;
		if (block_end(&graph->blocks[middle]) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
