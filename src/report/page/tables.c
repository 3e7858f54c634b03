#include "report/page/tables.h"

#include "report/json.h"

enum {
	ABSENT = -1,
	PLACE_FIELD_COUNT = 13,
};

/* Each table holds only what the rows refer to. The maps give what is in them so far. */
typedef struct {
	const page_series *series;
	json_t *strings, *symbols, *nodes, *places;
	GHashTable *string_numbers;
	index_map symbol_numbers, node_numbers, place_numbers;
} tables;

static void append_number(json_t *list, json_int_t number)
{
	json_array_append_new(list, json_integer(number));
}

static void append_string(tables *made, json_t *list, const char *text)
{
	if (!text) {
		append_number(list, ABSENT);
		return;
	}
	void *number;
	if (!g_hash_table_lookup_extended(made->string_numbers, text, NULL, &number)) {
		number = GSIZE_TO_POINTER(json_array_size(made->strings));
		g_hash_table_insert(made->string_numbers, (char *)text, number);
		json_array_append_new(made->strings, json_text(text));
	}
	append_number(list, (json_int_t)GPOINTER_TO_SIZE(number));
}

static uint32_t symbol_number(tables *made, call_stack stack, uint32_t depth)
{
	uint32_t number = index_map_get(&made->symbol_numbers, stack.frames[depth]);
	if (number != INDEX_NONE)
		return number;

	const symbol *address = call_stack_symbol(stack, depth);
	json_t *fields = json_array();
	append_string(made, fields, address->module);
	for (uint32_t i = 0; i < address->frame_count; i++) {
		append_string(made, fields, address->frames[i].function);
		append_string(made, fields, address->frames[i].source);
		append_number(fields, address->frames[i].line);
	}
	number = json_array_size(made->symbols);
	json_array_append_new(made->symbols, fields);
	index_map_set(&made->symbol_numbers, stack.frames[depth], number);
	return number;
}

/* The node of the innermost frame. Nodes count from 1, and 0 is the caller of the outermost. */
static uint32_t node_number(tables *made, call_stack stack)
{
	uint32_t caller = 0;
	for (uint32_t depth = stack.depth; depth-- > 0;) {
		uint64_t key = (uint64_t)caller << 32 | stack.frames[depth];
		uint32_t node = index_map_get(&made->node_numbers, key);
		if (node == INDEX_NONE) {
			node = json_array_size(made->nodes) / 2 + 1;
			index_map_set(&made->node_numbers, key, node);
			append_number(made->nodes, node - caller);
			append_number(made->nodes, symbol_number(made, stack, depth));
		}
		caller = node;
	}
	return caller;
}

/* How many frames, inlined ones too, lie inside the owner's. */
static json_int_t count_wrappers(call_stack stack, owner_frame owner)
{
	if (!owner.address)
		return 0;
	json_int_t count = owner.frame - owner.address->frames;
	for (uint32_t depth = 0; depth < owner.depth; depth++)
		count += call_stack_symbol(stack, depth)->frame_count;
	return count;
}

static json_int_t place_number(tables *made, uint32_t index)
{
	if (index == INDEX_NONE)
		return ABSENT;
	uint32_t number = index_map_get(&made->place_numbers, index);
	if (number != INDEX_NONE)
		return number;
	number = json_array_size(made->places) / PLACE_FIELD_COUNT;
	index_map_set(&made->place_numbers, index, number);

	const page_place *place = page_series_place(made->series, index);
	call_stack stack = profile_stack(made->series->profile, place->bucket);
	const bucket_facts *facts = profile_facts(made->series->profile, place->bucket);
	append_number(made->places, node_number(made, stack));
	append_number(made->places, count_wrappers(stack, facts->owner));
	append_string(made, made->places, place->detail);
	append_string(made, made->places, facts->thread);
	append_string(made, made->places, facts->context);
	append_string(made, made->places, facts->pool);
	append_string(made, made->places, place->holder);
	append_string(made, made->places, place->type);
	append_string(made, made->places, place->path);
	append_string(made, made->places, place->module);
	append_string(made, made->places, place->heap ?: facts->source);
	facts = profile_facts(made->series->profile, place->calling_bucket);
	append_string(made, made->places, facts->caller_function ?: place->heap);
	append_string(made, made->places, facts->caller_source ?: place->heap);
	return number;
}

static json_t *classes_to_json(tables *made)
{
	const GArray *classes = made->series->classes.all;
	json_t *list = json_array();
	for (size_t i = 0; i < classes->len; i++) {
		const page_class *class = &g_array_index(classes, page_class, i);
		json_t *names = json_array();
		append_string(made, names, kind_name(class->kind));
		for (size_t k = 0; k < made->series->policy_count; k++)
			append_string(made, names, class->components[k]);
		append_string(made, names,
			      class->process ? class->process
					     : profile_label(made->series->profile));
		json_array_append_new(list, names);
	}
	return list;
}

json_t *page_tables_to_json(const page_series *series, const page_fold *fold)
{
	g_autoptr(GHashTable) string_numbers = g_hash_table_new(g_str_hash, g_str_equal);
	tables made = { .series = series,
			.strings = json_array(),
			.symbols = json_array(),
			.nodes = json_array(),
			.places = json_array(),
			.string_numbers = string_numbers };
	json_t *rows = json_array();
	for (size_t i = 0; i < fold->rows.all->len; i++) {
		const page_row *row = &g_array_index(fold->rows.all, page_row, i);
		append_number(rows, row->class);
		append_string(&made, rows, row->function);
		append_number(rows, place_number(&made, row->place));
	}
	index_map_clear(&made.symbol_numbers);
	index_map_clear(&made.node_numbers);
	index_map_clear(&made.place_numbers);

	size_t folded_count =
		series->places.all->len - json_array_size(made.places) / PLACE_FIELD_COUNT;
	return json_pack("{sO sI so so so so so so}", "head", series->head, "foldedCount",
			 (json_int_t)folded_count, "classes", classes_to_json(&made), "strings",
			 made.strings, "symbols", made.symbols, "nodes", made.nodes, "places",
			 made.places, "rows", rows);
}
