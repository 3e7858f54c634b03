/*
 * An object has one path, but dropping that frees nothing if another holder refers to it too. For
 * each path, this finds the holder that refers to most of its objects, by a weighted vote.
 */
#include "heap/python/state.h"

enum {
	/* What an object that refers to others is taken to hold, besides itself. */
	HELD_BYTES = 512
};

typedef struct {
	path_id holder;
	uint64_t lead; /* Its votes less those of all others. */
	uint64_t all_votes;
} path_sharer;

/*
 * A dict's keys have the same path as its values, but two dicts may have only the keys in common.
 */
static uint64_t votes_of(const heap_block *object)
{
	return object->size_bytes + (object->flags & BLOCK_IS_LEAF ? 0 : HELD_BYTES);
}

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
	uint64_t votes = votes_of(&graph->blocks[object]);
	if (sharer->holder == holder)
		sharer->lead += votes;
	else if (votes <= sharer->lead)
		sharer->lead -= votes;
	else
		*sharer = (path_sharer){ holder, .lead = votes - sharer->lead };
}

void sharing_finish(python_state *python)
{
	heap_graph *graph = python->graph;
	if (!python->sharers)
		return;
	path_sharer *sharers = (path_sharer *)python->sharers->data;
	for (block_id id = 1; id <= graph->block_count; id = graph_next(graph, id))
		if (graph->blocks[id].flags & BLOCK_IS_OBJECT &&
		    graph->paths[id] < python->sharers->len)
			sharers[graph->paths[id]].all_votes += votes_of(&graph->blocks[id]);
	for (path_id path = 1; path < python->sharers->len; path++)
		if (sharers[path].lead > sharers[path].all_votes / 3)
			search_set_also(graph, path, sharers[path].holder);
}
