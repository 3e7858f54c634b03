#include "heap/tally.h"

#include "capture/sys/system.h"
#include "heap/duplicates.h"

enum {
	/*
	 * Past so many paths, one that leads to less than this part of the heap joins its parent.
	 */
	WRITTEN_PATHS = 20000
};

/* Lays ascending blocks over the resident pages. */
typedef struct {
	const address_space *space;
	size_t resident; /* The first resident range that may still matter. */
	address_range
		pages; /* Those that the latest blocks sit on, and that are not yet counted. */
	uint64_t covered_virtual, covered_resident;
	sharing covered_shared;
} page_walker;

static uint64_t resident_bytes_of(page_walker *walk, uint64_t start, uint64_t end)
{
	const address_range *ranges = walk->space->resident.items;
	size_t count = walk->space->resident.count;
	while (walk->resident < count && ranges[walk->resident].end <= start)
		walk->resident++;
	return walk->resident < count && ranges[walk->resident].start <= start &&
			       ranges[walk->resident].end >= end
		       ? end - start
		       : address_space_resident_bytes(walk->space, start, end);
}

static void count_pages(page_walker *walk)
{
	address_range pages = walk->pages;
	walk->covered_virtual += pages.end - pages.start;
	walk->covered_resident += address_space_resident_bytes(walk->space, pages.start, pages.end);
	sharing_add(&walk->covered_shared,
		    address_space_sharing(walk->space, pages.start, pages.end), 1);
}

static void cover(page_walker *walk, uint64_t start, uint64_t end)
{
	if (page_floor(start) > walk->pages.end) {
		count_pages(walk);
		walk->pages.start = page_floor(start);
	}
	walk->pages.end = page_ceiling(end);
}

/* Returns for each path the one that is written in its place. Children come after their parents. */
static path_id *choose_paths(const heap_graph *graph)
{
	size_t count = graph->state->path_nodes->len;
	g_autofree uint64_t *sizes = g_new0(uint64_t, count);
	for (block_id id = 1; count > WRITTEN_PATHS && id <= graph->block_count;
	     id = graph_next(graph, id)) {
		sizes[graph->paths[id]] += graph->paths[id] ? graph->blocks[id].size_bytes : 0;
	}
	for (path_id path = count; path-- > 1;)
		sizes[graph_path(graph, path)->parent] += sizes[path];
	path_id *chosen = g_new0(path_id, count);
	for (path_id path = 1; path < count; path++) {
		path_id parent = graph_path(graph, path)->parent;
		chosen[path] =
			parent && sizes[path] < sizes[0] / WRITTEN_PATHS ? chosen[parent] : path;
	}
	return chosen;
}

static tally_row *find_row(GArray *rows, index_map *places, uint32_t bucket, type_id type,
			   path_id path)
{
	uint64_t key = ((uint64_t)bucket << 20 | type) << 20 | path;
	uint32_t place = index_map_get(places, key);
	if (place == INDEX_NONE) {
		index_map_set(places, key, place = rows->len);
		g_array_append_val(rows,
				   ((tally_row){ .bucket = bucket, .type = type, .path = path }));
	}
	return &g_array_index(rows, tally_row, place);
}

static sharing sharing_less(sharing whole, sharing part)
{
	return (sharing){ whole.shared_parts - smaller(whole.shared_parts, part.shared_parts),
			  whole.pss_parts - smaller(whole.pss_parts, part.pss_parts) };
}

/* An interpreter's arenas are the allocator's pieces that have an owner. */
static uint64_t sum_interpreter_arenas(const address_space *space)
{
	uint64_t size_bytes = 0;
	for (size_t i = 0; i < space->pieces.count; i++)
		if (space->pieces.items[i].kind == KIND_ALLOCATOR && space->pieces.items[i].owner)
			size_bytes += space->pieces.items[i].resident_bytes;
	return size_bytes;
}

/* What is left of the arenas' pages is free. */
static void claim_arenas(heap_graph *graph, const page_walker *blocks, const page_walker *pooled)
{
	address_space *space = graph->image->source->space;
	const GArray *arenas = graph->state->arenas;
	page_walker walk = { .space = space };
	uint64_t pools_bytes = sum_interpreter_arenas(space);
	for (size_t i = 0; i < arenas->len; i++) {
		address_range arena = g_array_index(arenas, address_range, i);
		address_space_claim(space, LAYER_MAPPED,
				    (claim){ larger(page_floor(arena.start), walk.pages.end),
					     page_ceiling(arena.end), .kind = KIND_ALLOCATOR });
		cover(&walk, arena.start, arena.end);
	}
	count_pages(&walk);
	image_partition(graph->image);
	space->heap_free = (free_memory){
		graph->state->lacks_blocks ? FREE_SEARCH_PART : FREE_SEARCH_ALL,
		walk.covered_virtual - smaller(walk.covered_virtual, blocks->covered_virtual),
		walk.covered_resident - smaller(walk.covered_resident, blocks->covered_resident),
		sharing_less(walk.covered_shared, blocks->covered_shared),
		.pool_bytes = pools_bytes - smaller(pools_bytes, pooled->covered_resident),
		.thread_top_bytes = space->heap_free.thread_top_bytes,
	};
}

static void count_duplicate(void *rows, uint32_t row, uint64_t size_bytes)
{
	g_array_index((GArray *)rows, tally_row, row).duplicate_bytes += size_bytes;
}

heap_tally tally_make(heap_graph *graph, bool takes_samples)
{
	heap_tally sums = { .rows = g_array_new(FALSE, FALSE, sizeof(tally_row)) };
	g_autofree path_id *chosen = choose_paths(graph);
	g_auto(index_map) places = { 0 };
	page_walker walk = { .space = graph->image->source->space }, pooled = walk;
	duplicates *copies = duplicates_new(graph, takes_samples, count_duplicate, sums.rows);
	for (block_id id = 1; id <= graph->block_count; id = graph_next(graph, id)) {
		const heap_block *block = &graph->blocks[id];
		if (!graph->paths[id] || block->flags & BLOCK_IS_FREE ||
		    (graph->state->has_all_records && !(block->flags & BLOCK_IS_RECORDED)))
			continue;
		block_record record = graph_record(graph, id);
		uint64_t end = (uint64_t)block->address + record.size_bytes;
		tally_row *row = find_row(sums.rows, &places, record.bucket, block->type,
					  chosen[graph->paths[id]]);
		row->size_bytes += record.size_bytes;
		row->resident_bytes += resident_bytes_of(&walk, block->address, end);
		row->blocks += !(block->flags & BLOCK_IS_PART);
		block_use use = graph_measure(graph, id);
		row->unused_bytes += use.unused_bytes;
		duplicates_add(copies, id, use.content, row - (tally_row *)sums.rows->data);
		cover(&walk, block->address, end);
		if (block->flags & BLOCK_IS_POOLED)
			cover(&pooled, block->address, end);
	}
	duplicates_finish(copies);
	count_pages(&walk);
	count_pages(&pooled);

	bucket_row *all = &sums.all;
	for (size_t i = 0; i < sums.rows->len; i++) {
		const tally_row *row = &g_array_index(sums.rows, tally_row, i);
		all->virtual_bytes += row->size_bytes;
		all->resident_bytes += row->resident_bytes;
		all->blocks += row->blocks;
		sums.lost_bytes +=
			graph_path(graph, row->path)->sort == HELD_BY_LOST ? row->size_bytes : 0;
	}
	all->slack_bytes =
		walk.covered_resident - smaller(walk.covered_resident, all->resident_bytes);
	double share = (double)all->resident_bytes / (double)larger(walk.covered_resident, 1);
	all->shared = (sharing){ (uint64_t)((double)walk.covered_shared.shared_parts * share),
				 (uint64_t)((double)walk.covered_shared.pss_parts * share) };
	all->slack_shared = sharing_less(walk.covered_shared, all->shared);
	if (!graph->state->has_records)
		claim_arenas(graph, &walk, &pooled);
	return sums;
}

static void write_path(output *out, const heap_graph *graph, path_id path, const uint32_t *numbers)
{
	static const char *const sorts[] = {
		[HELD_BY_VARIABLE] = "variable", [HELD_BY_FUNCTION] = "function",
		[HELD_BY_OTHER] = "other",       [HELD_BY_UNREACHABLE] = "unreachable",
		[HELD_BY_LOST] = "lost",
	};
	const path_node *node = graph_path(graph, path);
	const name_table *texts = node->parent ? &graph->state->steps : &graph->state->holder_names;
	if (node->parent)
		output_format(out, "step %u %u", numbers[path], numbers[node->parent]);
	else
		output_format(out, "holder %u %s", numbers[path], sorts[node->sort]);
	output_text_line(out, " ", texts->texts->pdata[node->text]);
}

void tally_write(output *out, const heap_graph *graph, const heap_tally *sums)
{
	const tally_row *rows = (const tally_row *)sums->rows->data;
	size_t type_count = graph->state->types.texts->len,
	       path_count = graph->state->path_nodes->len;
	/* Only what the rows use is written, so each is first marked and then numbered. */
	g_autofree uint32_t *types = g_new0(uint32_t, type_count),
			    *paths = g_new0(uint32_t, path_count);
	for (size_t i = 0; i < sums->rows->len; i++) {
		types[rows[i].type] = rows[i].type != 0;
		for (path_id path = rows[i].path; path; path = graph_path(graph, path)->parent) {
			paths[path] = 1;
			paths[search_holder_of(graph, graph_path(graph, path)->also)] = 1;
		}
	}
	output_format(out, "HEAP_GRAPH:\n");
	for (type_id type = 1, number = 0; type < type_count; type++) {
		if (!types[type])
			continue;
		type_traits traits = graph_type_traits(graph, type);
		output_format(out, "type %u %s %s", types[type] = ++number,
			      type_language_words[traits.language], type_sort_words[traits.sort]);
		output_text_line(out, " ", graph_type_name(graph, type));
	}
	for (path_id path = 1, number = 0; path < path_count; path++) {
		if (!paths[path])
			continue;
		paths[path] = ++number;
		write_path(out, graph, path, paths);
	}
	for (path_id path = 1; path < path_count; path++) {
		path_id also = search_holder_of(graph, graph_path(graph, path)->also);
		if (paths[path] && also && paths[also])
			output_format(out, "also %u %u\n", paths[path], paths[also]);
	}
	for (size_t i = 0; i < sums->rows->len; i++) {
		const tally_row *row = &rows[i];
		output_format(out, "blocks %lu %lu %lu %lu %lu %u %u %u", row->size_bytes,
			      row->resident_bytes, row->blocks, row->duplicate_bytes,
			      row->unused_bytes, row->bucket, types[row->type], paths[row->path]);
		if (graph_path(graph, row->path)->leading_bucket)
			output_decimal(out, " ", graph_path(graph, row->path)->leading_bucket);
		output_bytes(out, "\n", 1);
	}
	for (size_t i = 0; i < graph->state->remarks->len; i++) {
		const graph_remark *remark = &g_array_index(graph->state->remarks, graph_remark, i);
		if (!types[remark->type] || (remark->path && !paths[remark->path]))
			continue;
		output_format(out, "remark %s %lu %lu %u %u", remark->word, remark->size_bytes,
			      remark->count, types[remark->type],
			      remark->path ? paths[remark->path] : 0);
		output_text_line(out, " ", remark->text);
	}
}
