/*
 * Finds pymalloc's pools by their headers. A pool's live blocks are the carved ones that are not on
 * its free list.
 */
#include "format/pymalloc.h"
#include "heap/python/state.h"

static void add_live_blocks(heap_graph *graph, uint64_t address, const pymalloc_pool *pool)
{
	uint32_t block_bytes = pymalloc_block_bytes(pool);
	uint32_t count = (pool->carved_end - sizeof(*pool)) / block_bytes;
	uint64_t first = address + sizeof(*pool);
	bool is_free[PYMALLOC_POOL_BYTES / PYMALLOC_GRAIN_BYTES];
	memset(is_free, 0, count);
	for (uint64_t block = pool->first_free; block; block = image_word(graph->image, block)) {
		uint64_t index = (block - first) / block_bytes;
		if (index >= count || is_free[index])
			break;
		is_free[index] = true;
	}
	for (uint64_t index = 0; index < count; index++)
		if (!is_free[index])
			graph_add_block(graph, first + index * block_bytes, block_bytes,
					BLOCK_IS_POOLED);
}

static void add_pools_in(heap_graph *graph, address_range within)
{
	address_range pools = { 0 };
	for (address_range used = image_next_content(graph->image, within); used.start < used.end;
	     used = image_next_content(graph->image, within)) {
		uint64_t at = used.start & -(uint64_t)PYMALLOC_SMALL_POOL_BYTES;
		while (at < used.end) {
			pymalloc_pool pool;
			image_read(graph->image, at, &pool, sizeof(pool));
			uint32_t size_bytes = pymalloc_pool_bytes(&pool, at);
			if (!size_bytes || size_bytes > within.end - at) {
				at += PYMALLOC_SMALL_POOL_BYTES;
				continue;
			}
			if (pool.used_count)
				add_live_blocks(graph, at, &pool);
			if (pools.end != at && pools.end)
				graph_add_arena(graph, pools.start, pools.end);
			pools = (address_range){ pools.end == at ? pools.start : at,
						 at + size_bytes };
			at += size_bytes;
		}
		if (at >= within.end)
			break;
		within.start = at;
	}
	if (pools.end)
		graph_add_arena(graph, pools.start, pools.end);
}

void pools_add(heap_graph *graph)
{
	const GArray *regions = graph->image->regions;
	address_range run = { 0 };
	/* A pool may lie across two regions. */
	for (size_t i = 0; i < regions->len; i++) {
		const image_region *region = &g_array_index(regions, image_region, i);
		if (!region->is_writable ||
		    (region->kind != KIND_UNKNOWN && region->kind != KIND_HEAP_OTHER))
			continue;
		if (region->start != run.end) {
			add_pools_in(graph, run);
			run.start = region->start;
		}
		run.end = region->end;
	}
	add_pools_in(graph, run);
}
