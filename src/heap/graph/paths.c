/* Interns holders, and the paths that lead on from them. */
#include "heap/graph/state.h"

enum {
	/* A path, a step and a type fit in one key. */
	KEY_BITS = 20,
	PATH_LIMIT = 1 << 19,
	/* Holders may go on when steps no longer can. */
	HOLDER_LIMIT = 1 << 18,
	EXTENSION_LIMIT = 1 << 20,
	DEPTH_LIMIT = 16,
};

static path_id find_holder(heap_graph *graph, holder_sort sort, const char *name,
			   uint32_t leading_bucket)
{
	graph_state *state = graph->state;
	uint32_t text = name_table_number(&state->holder_names, name, HOLDER_LIMIT);
	if (state->path_nodes->len >= PATH_LIMIT + HOLDER_LIMIT / 2)
		leading_bucket = 0;
	uint64_t key = ((uint64_t)leading_bucket << KEY_BITS | text) << 4 | sort;
	path_id path = index_map_get(&state->holders, key);
	if (path == INDEX_NONE) {
		path = state->path_nodes->len;
		path_node holder = {
			.holder = path, .text = text, .leading_bucket = leading_bucket, .sort = sort
		};
		g_array_append_val(state->path_nodes, holder);
		index_map_set(&state->holders, key, path);
	}
	return path;
}

path_id search_holder(heap_graph *graph, holder_sort sort, const char *name)
{
	return find_holder(graph, sort, name, 0);
}

path_id search_bracketed(heap_graph *graph, const char *before, const char *text)
{
	g_autofree char *name = g_strdup_printf("[%s%s]", before, text);
	return search_holder(graph, HELD_BY_OTHER, name);
}

bool search_is_lost(const heap_graph *graph, path_id path)
{
	return graph_path(graph, path)->sort == HELD_BY_LOST;
}

path_id search_lost_holder(heap_graph *graph, uint32_t leading_bucket)
{
	return find_holder(graph, HELD_BY_LOST, "[lost]", leading_bucket);
}

path_id search_holder_of(const heap_graph *graph, path_id path)
{
	return graph_path(graph, path)->holder;
}

void search_set_also(heap_graph *graph, path_id path, path_id holder)
{
	graph_path(graph, path)->also = holder;
}

step_id search_step(heap_graph *graph, const char *text)
{
	return *text ? name_table_number(&graph->state->steps, text, 1 << KEY_BITS) : 0;
}

const char *search_step_text(const heap_graph *graph, step_id step)
{
	return graph->state->steps.texts->pdata[step];
}

/*
 * Returns the earlier part of a path that took the same step from the same type, or 0. A container
 * of containers is common, so an index must have been taken twice.
 */
static path_id find_repetition(const heap_graph *graph, path_id path, step_id step, type_id type)
{
	const char *text = search_step_text(graph, step);
	bool may_repeat = text[0] == '[';
	path_id latest = 0;
	for (const path_node *node; (node = graph_path(graph, path))->parent; path = node->parent) {
		if (node->text != step || node->from_type != type)
			continue;
		if (latest || !may_repeat)
			return latest ?: path;
		latest = path;
	}
	return 0;
}

static path_id find_child(heap_graph *graph, path_id path, step_id step, type_id type)
{
	graph_state *state = graph->state;
	uint64_t key = (uint64_t)path << KEY_BITS | step;
	path_id child = index_map_get(&state->children, key);
	if (child != INDEX_NONE)
		return child;
	path_node parent = *graph_path(graph, path);
	if (parent.depth == DEPTH_LIMIT || state->path_nodes->len >= PATH_LIMIT)
		return path;
	path_node added = { path,
			    parent.holder,
			    .text = step,
			    .from_type = type,
			    .depth = parent.depth + 1,
			    .sort = parent.sort };
	g_array_append_val(state->path_nodes, added);
	index_map_set(&state->children, key, state->path_nodes->len - 1);
	return state->path_nodes->len - 1;
}

/* A lost structure has no beginning, so it has no steps. */
path_id search_extend_from(heap_graph *graph, path_id path, step_id step, type_id type)
{
	if (!step || !path)
		return path;
	graph_state *state = graph->state;
	uint64_t key = ((uint64_t)path << KEY_BITS | step) << KEY_BITS | type;
	path_id longer = index_map_get(&state->extensions, key);
	if (longer != INDEX_NONE)
		return longer;
	longer = graph_path(graph, path)->sort == HELD_BY_LOST
			 ? path
			 : find_repetition(graph, path, step, type)
				   ?: find_child(graph, path, step, type);
	if (state->extensions.set_count < EXTENSION_LIMIT)
		index_map_set(&state->extensions, key, longer);
	return longer;
}

path_id search_extend(heap_graph *graph, path_id path, step_id step)
{
	return search_extend_from(graph, path, step, 0);
}
