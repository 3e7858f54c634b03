/*
 * An object has one path, but dropping that frees nothing if another holder refers to it too. For
 * each path, this finds the holder that refers to most of its objects, by a majority vote.
 */
#include "heap/python/state.h"

typedef struct {
	path_id holder;
	uint32_t lead; /* Its votes less those of all others. */
	uint32_t object_count;
} path_sharer;

void sharing_note(python_state *python, block_id object, path_id other)
{
	heap_graph *graph = python->graph;
	path_id path = graph->paths[object];
	if (python->follows_guesses || python->follows_garbage_only ||
	    graph->blocks[object].flags & BLOCK_IS_SHARED)
		return;
	path_id holder = search_holder_of(graph, other);
	if (holder == search_holder_of(graph, path))
		return;
	graph->blocks[object].flags |= BLOCK_IS_SHARED;
	if (!python->sharers)
		python->sharers = g_array_new(FALSE, TRUE, sizeof(path_sharer));
	if (path >= python->sharers->len)
		g_array_set_size(python->sharers, path + 1);
	path_sharer *sharer = &g_array_index(python->sharers, path_sharer, path);
	if (!sharer->lead)
		sharer->holder = holder;
	sharer->lead += sharer->holder == holder ? 1 : -1;
}

void sharing_finish(python_state *python)
{
	heap_graph *graph = python->graph;
	if (!python->sharers)
		return;
	path_sharer *sharers = (path_sharer *)python->sharers->data;
	for (block_id id = 1; id <= graph->block_count; id++)
		if (graph->blocks[id].flags & BLOCK_IS_OBJECT &&
		    graph->paths[id] < python->sharers->len)
			sharers[graph->paths[id]].object_count++;
	/* The keys of a dict have the same path as its values, and are seldom shared as well. */
	for (path_id path = 1; path < python->sharers->len; path++)
		if (sharers[path].lead > sharers[path].object_count / 3)
			search_set_also(graph, path, sharers[path].holder);
}
