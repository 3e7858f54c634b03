#include "heap/graph/state.h"

enum {
	TYPE_LIMIT = 1 << 20
};

static name_table name_table_new(const char *none)
{
	name_table table = { g_ptr_array_new_with_free_func(g_free),
			     g_hash_table_new(g_str_hash, g_str_equal) };
	g_ptr_array_add(table.texts, g_strdup(none));
	return table;
}

static void name_table_clear(name_table *table)
{
	g_hash_table_unref(table->numbers);
	g_ptr_array_unref(table->texts);
}

uint32_t name_table_number(name_table *table, const char *text, uint32_t limit)
{
	uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(table->numbers, text));
	if (number || table->texts->len >= limit)
		return number;
	number = table->texts->len;
	g_ptr_array_add(table->texts, g_strdup(text));
	g_hash_table_insert(table->numbers, table->texts->pdata[number], GUINT_TO_POINTER(number));
	return number;
}

static void remark_clear(void *remark)
{
	g_free((char *)((graph_remark *)remark)->text);
}

heap_graph *graph_new(heap_image *image)
{
	heap_graph *graph = g_new0(heap_graph, 1);
	graph->image = image;
	graph->state = g_new(graph_state, 1);
	*graph->state = (graph_state){
		image->source->room,
		.facts = g_string_new(NULL),
		.languages = g_array_new(FALSE, FALSE, sizeof(open_language)),
		.types = name_table_new("[untyped]"),
		.steps = name_table_new(""),
		.holder_names = name_table_new("[others]"),
		.traits = g_array_new(FALSE, TRUE, sizeof(type_traits)),
		.remarks = g_array_new(FALSE, FALSE, sizeof(graph_remark)),
		.batches = g_ptr_array_new(),
		.arenas = g_array_new(FALSE, FALSE, sizeof(address_range)),
		.hidden = g_array_new(FALSE, FALSE, sizeof(address_range)),
		.zones = g_array_new(FALSE, FALSE, sizeof(block_zone)),
		.path_nodes = g_array_new(FALSE, TRUE, sizeof(path_node)),
	};
	g_array_set_size(graph->state->path_nodes, 1);
	g_array_set_size(graph->state->traits, 1);
	g_array_set_clear_func(graph->state->remarks, remark_clear);
	return graph;
}

/* Its large tables go with the image's workspace. */
void graph_free(heap_graph *graph)
{
	if (!graph)
		return;
	graph_state *state = graph->state;
	for (size_t i = 0; i < state->languages->len; i++) {
		open_language language = g_array_index(state->languages, open_language, i);
		if (language.operations->close)
			language.operations->close(language.state);
	}
	g_string_free(state->facts, TRUE);
	g_array_unref(state->languages);
	name_table_clear(&state->types);
	name_table_clear(&state->steps);
	name_table_clear(&state->holder_names);
	g_array_unref(state->traits);
	g_array_unref(state->remarks);
	g_ptr_array_unref(state->batches);
	g_array_unref(state->arenas);
	index_map_clear(&state->zone_numbers);
	g_array_unref(state->zones);
	g_array_unref(state->hidden);
	g_clear_pointer(&state->large, g_array_unref);
	g_array_unref(state->path_nodes);
	index_map_clear(&state->holders);
	index_map_clear(&state->children);
	index_map_clear(&state->extensions);
	g_free(state);
	g_free(graph);
}

uint64_t graph_requested_bytes(const heap_graph *graph, block_id block)
{
	return graph->blocks[block].flags & BLOCK_IS_RECORDED
		       ? graph_record(graph, block).size_bytes
		       : 0;
}

type_id graph_type(heap_graph *graph, const char *name, type_traits traits)
{
	type_id type = name_table_number(&graph->state->types, name, TYPE_LIMIT);
	if (type == graph->state->traits->len)
		g_array_append_val(graph->state->traits, traits);
	return type;
}

type_traits graph_type_traits(const heap_graph *graph, type_id type)
{
	return g_array_index(graph->state->traits, type_traits, type);
}

uint32_t graph_type_count(const heap_graph *graph)
{
	return graph->state->traits->len;
}

void graph_add_remark(heap_graph *graph, graph_remark remark)
{
	remark.text = g_strdup(remark.text ?: "");
	g_array_append_val(graph->state->remarks, remark);
}

bool graph_reserve(heap_graph *graph, uint64_t size_bytes)
{
	return workspace_reserve(graph->state->room, size_bytes);
}

const char *graph_type_name(const heap_graph *graph, type_id type)
{
	return graph->state->types.texts->pdata[type];
}

void *graph_take(heap_graph *graph, size_t size_bytes)
{
	void *memory =
		graph->state->has_no_room ? NULL : workspace_take(graph->state->room, size_bytes);
	graph->state->has_no_room = !memory;
	return memory;
}

void *graph_take_table(heap_graph *graph, size_t item_bytes)
{
	return graph_take(graph, ((size_t)graph->block_count + 1) * item_bytes);
}

void graph_add_fact(heap_graph *graph, const char *key, const char *value)
{
	g_autofree char *line = g_strdelimit(g_strdup(value), "\n", ' ');
	g_string_append_printf(graph->state->facts, "%s: %s\n", key, line);
}

void graph_add_trouble(heap_graph *graph, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	image_add_trouble(graph->image, "%s", text);
}

void graph_make_room(const heap_graph *graph)
{
	workspace_step(graph->state->room);
}
