#include "heap/types/types.h"

#include "heap/types/state.h"

static void *types_open(heap_graph *graph)
{
	types_state *types = g_new(types_state, 1);
	*types = (types_state){ graph,
				graph->image,
				.shapes = g_ptr_array_new_with_free_func(g_free),
				.lists = g_ptr_array_new_with_free_func(
					(GDestroyNotify)g_array_unref),
				.classes = g_ptr_array_new_with_free_func(class_free),
				.item_step = search_step(graph, ITEM_STEP) };
	g_ptr_array_add(types->shapes, NULL);
	g_ptr_array_add(types->classes, NULL);
	return types;
}

static void types_prepare(void *state)
{
	types_state *types = state;
	heap_graph *graph = types->graph;
	if (!graph->block_count)
		return;
	types->dwarf = dwarf_index_new(graph);
	classes_find(types);
	if (!types->dwarf && types->classes->len == 1)
		return;
	types->owned.blocks = graph_take_table(graph, sizeof(block_id));
	types->pointed.blocks = graph_take_table(graph, sizeof(block_id));
	types->skipped.blocks = graph_take_table(graph, sizeof(block_id));
	types->claims = graph_take_table(graph, sizeof(block_claim));
}

static void search_put_off(types_state *types)
{
	heap_graph *graph = types->graph;
	types->reads_all_words = true;
	for (block_id id = 1; id <= graph->block_count; id = graph_next(graph, id))
		if (types->claims[id].is_put_off)
			search_words(graph, graph->blocks[id].address,
				     block_end(&graph->blocks[id]), graph->paths[id]);
}

/* Follows the plain pointers of the blocks that were walked only for what they own. */
static void walk_skipped(types_state *types)
{
	for (uint32_t i = 0; i < types->skipped.count; i++) {
		walk_block(&(typed_walk){ .types = types }, types->skipped.blocks[i]);
		if (i % 4 == 0)
			graph_make_room(types->graph);
	}
	walk_claimed(types);
}

/*
 * Any untyped word may be stale, so what threads and functions own is theirs before such words are
 * read. Their plain pointers wait for their turn, since they mostly lead into what others hold.
 */
static void types_search_group(void *state, root_group group)
{
	types_state *types = state;
	if (!types->claims || !types->dwarf)
		return;
	if (group == ROOTS_OF_STACKS)
		walk_skipped(types);
	variables_search(types, group);
	if (group == ROOTS_OF_MODULES) {
		types->follows_only_owners = true;
		variables_search(types, ROOTS_OF_THREADS);
		variables_search(types, ROOTS_OF_STACKS);
		types->follows_only_owners = false;
	} else if (group == ROOTS_OF_STACKS) {
		search_put_off(types);
	}
}

static void claim_by_vtable(types_state *types, block_id id)
{
	if (types->claims[id].strength < CLAIM_OF_POINTER && types->classes->len > 1 &&
	    claim_find(types, types->graph->blocks[id].address) &&
	    class_claim(types, id, EDGE_OF_POINTER))
		walk_claimed(types);
}

/*
 * An object that only untyped words lead to may still say what it is. Spare capacity and padding
 * are full of stale pointers, so the other words of a block whose pointers are known are put off
 * until every variable has had its turn.
 */
static bool types_follow(void *state, block_id id)
{
	types_state *types = state;
	if (!types->claims)
		return false;
	if (types->claims[id].edge)
		types->claims[id].edge = EDGE_SETTLED;
	claim_by_vtable(types, id);
	const shape *layout = claim_shape(types, id);
	if (types->reads_all_words || !layout || !types->graph->blocks[id].type ||
	    !(layout->order || layout->size_bytes))
		return false;
	types->claims[id].is_put_off = true;
	return true;
}

static void types_finish(void *state)
{
	types_state *types = state;
	heap_graph *graph = types->graph;
	if (!types->claims || types->classes->len == 1)
		return;
	for (block_id id = 1; id <= graph->block_count; id = graph_next(graph, id))
		if (!graph->blocks[id].type)
			claim_by_vtable(types, id);
	cycles_remark(types);
}

static bool types_measure(void *state, block_id id, block_use *use)
{
	types_state *types = state;
	return types->claims && claim_measure(types, id, use);
}

static void types_close(void *state)
{
	types_state *types = state;
	g_clear_pointer(&types->dwarf, dwarf_index_free);
	g_ptr_array_unref(types->shapes);
	g_ptr_array_unref(types->lists);
	g_ptr_array_unref(types->classes);
	index_map_clear(&types->shape_numbers);
	index_map_clear(&types->class_numbers);
	index_map_clear(&types->stack_objects);
	g_free(types);
}

const heap_language compiled_language = {
	.open = types_open,
	.type_blocks = types_prepare,
	.search_group = types_search_group,
	.follow = types_follow,
	.finish = types_finish,
	.measure = types_measure,
	.close = types_close,
};
