/*
 * Finds the objects that only the collector would free, as the collector does: an unreached object
 * with more references than other unreached objects explain is kept from outside, and so is all
 * that it leads to. That needs no knowledge of the outside, and no stale pointer can mislead it.
 */
#include "heap/python/state.h"

typedef struct {
	python_state *python;
	/*
	 * For each unreached object: its edges, then its link in a stack, then one that refers to
	 * it.
	 */
	uint32_t *table;
	block_id stack;
} garbage_finder;

static bool is_unreached(const heap_graph *graph, block_id id)
{
	return !graph->paths[id] && graph->blocks[id].flags & BLOCK_IS_OBJECT;
}

static void visit_edges(garbage_finder *finder, block_id from,
			void (*on_object)(object_walk *, block_id))
{
	walk_object(&(object_walk){ finder->python, from, on_object, .data = finder });
}

static void count_edge(object_walk *walk, block_id to)
{
	if (!walk->python->graph->paths[to])
		((garbage_finder *)walk->data)->table[to]++;
}

static void rescue(garbage_finder *finder, block_id id)
{
	heap_block *block = &finder->python->graph->blocks[id];
	if (!(block->flags & BLOCK_IS_GARBAGE))
		return;
	block->flags &= ~BLOCK_IS_GARBAGE;
	finder->table[id] = finder->stack;
	finder->stack = id;
}

static void rescue_target(object_walk *walk, block_id to)
{
	rescue(walk->data, to);
}

static void note_referrer(object_walk *walk, block_id to)
{
	garbage_finder *finder = walk->data;
	if (walk->python->graph->blocks[to].flags & BLOCK_IS_GARBAGE && !finder->table[to])
		finder->table[to] = walk->from;
}

static void mark_garbage(garbage_finder *finder, const GArray *frames)
{
	heap_graph *graph = finder->python->graph;
	block_id last = graph->block_count;
	for (block_id id = 1; id <= last; id = graph_next(graph, id))
		if (is_unreached(graph, id)) {
			graph->blocks[id].flags |= BLOCK_IS_GARBAGE;
			visit_edges(finder, id, count_edge);
		}
	for (block_id id = 1; id <= last; id = graph_next(graph, id)) {
		heap_block *block = &graph->blocks[id];
		if (!is_unreached(graph, id))
			continue;
		uint32_t edge_count = finder->table[id];
		finder->table[id] = 0;
		uint64_t object = object_address(block);
		if ((!edge_count && !object_is_deferred(finder->python, object)) ||
		    object_reference_count(finder->python, object) > edge_count) {
			block->flags |= BLOCK_IS_KEPT;
			rescue(finder, id);
		}
	}
	/* In a free-threaded build, not all of a frame's references are counted. */
	for (size_t i = 0; i < frames->len; i++)
		walk_frame(&(object_walk){ finder->python, .on_object = rescue_target,
					   .data = finder },
			   g_array_index(frames, uint64_t, i));
	while (finder->stack) {
		block_id id = finder->stack;
		finder->stack = finder->table[id];
		visit_edges(finder, id, rescue_target);
	}
}

/* An instance says more of a cycle than a function does, and that more than a dict or a cell. */
static int interest_of(python_state *python, block_id id)
{
	const object_type *type = type_of(python, object_address(&python->graph->blocks[id]));
	return !type                          ? 0
	       : type->is_written_in_python   ? 3
	       : type->sort == SORT_EXCEPTION ? 2
	       : type->sort >= SORT_CLASS     ? 1
					      : 0;
}

static void reach_cycle(garbage_finder *finder, block_id start, path_id holder)
{
	heap_graph *graph = finder->python->graph;
	block_id best = start;
	for (block_id id = finder->table[start]; id != start; id = finder->table[id])
		if (interest_of(finder->python, id) > interest_of(finder->python, best))
			best = id;
	g_autofree char *text =
		g_strconcat(" ", graph_type_name(graph, graph->blocks[best].type), NULL);
	search_reach(graph, best, search_extend(graph, holder, search_step(graph, text)));
}

/*
 * Garbage is referred to by garbage, so the way back from any of it ends in a cycle. Each cycle is
 * a root. BLOCK_IS_SHARED marks the way, and an object whose way is known loses its referrer.
 */
static void reach_cycles(garbage_finder *finder, path_id holder)
{
	heap_graph *graph = finder->python->graph;
	for (block_id start = 1; start <= graph->block_count; start = graph_next(graph, start)) {
		if (!(graph->blocks[start].flags & BLOCK_IS_GARBAGE))
			continue;
		block_id id = start;
		for (; finder->table[id] && !(graph->blocks[id].flags & BLOCK_IS_SHARED);
		     id = finder->table[id])
			graph->blocks[id].flags |= BLOCK_IS_SHARED;
		if (finder->table[id])
			reach_cycle(finder, id, holder);
		for (id = start; finder->table[id];) {
			block_id referrer = finder->table[id];
			graph->blocks[id].flags &= ~BLOCK_IS_SHARED;
			finder->table[id] = 0;
			id = referrer;
		}
	}
}

void garbage_search(python_state *python, const GArray *frames)
{
	heap_graph *graph = python->graph;
	garbage_finder finder = { python, .table = graph_take_table(graph, sizeof(uint32_t)) };
	if (!finder.table)
		return;
	mark_garbage(&finder, frames);
	for (block_id id = 1; id <= graph->block_count; id = graph_next(graph, id))
		if (graph->blocks[id].flags & BLOCK_IS_GARBAGE)
			visit_edges(&finder, id, note_referrer);
	/* An object that only the collector frees needs no referrer, and is a cycle by itself. */
	for (block_id id = 1; id <= graph->block_count; id = graph_next(graph, id))
		if (graph->blocks[id].flags & BLOCK_IS_GARBAGE && !finder.table[id])
			finder.table[id] = id;
	reach_cycles(&finder, search_holder(graph, HELD_BY_UNREACHABLE, "[unreachable]"));
	python->follows_garbage_only = true;
	search_spread(graph);
	python->follows_garbage_only = false;
}
