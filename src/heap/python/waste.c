/*
 * What Python's objects hold that could be saved: equal values, spare capacity, instances' dicts.
 */
#include "heap/python/state.h"

enum {
	/* So many instances of a class stand for all of them. */
	SAMPLED_INSTANCES = 1000,
	MOST_BASES = 32,
	PATH_LIMIT = 4096,
};

/* The text of a compact string. Its header has a cached hash, which equal strings may differ in. */
static void measure_string(python_state *python, uint64_t string, block_use *use)
{
	uint8_t state = string_bits(python, string);
	uint64_t start = string + (state & STRING_IS_ASCII ? python->layout->ascii_text
							   : python->layout->wide_text);
	use->character_bytes = state >> STRING_WIDTH_SHIFT & STRING_WIDTH_MASK;
	if (state & STRING_IS_COMPACT)
		use->content =
			(address_range){ start, start + member_of(python, string, OBJECT_LENGTH) *
								use->character_bytes };
}

static uint64_t spare_bytes(uint64_t capacity, uint64_t count, uint64_t item_bytes)
{
	return count <= capacity ? (capacity - count) * item_bytes : 0;
}

/* Returns the size of the buffer that an object points to, or 0 if that is no block. */
static uint64_t buffer_bytes(python_state *python, uint64_t address)
{
	block_id id = block_at(python, address);
	return id && !(python->graph->blocks[id].flags & BLOCK_IS_OBJECT)
		       ? python->graph->blocks[id].size_bytes
		       : 0;
}

/* A table's index is part of its capacity, so its buffer is shared out among its entries. */
static uint64_t measure_dict(python_state *python, uint64_t dict)
{
	dict_entries entries = dict_open(python, dict);
	uint64_t size_bytes = buffer_bytes(python, entries.keys);
	uint64_t capacity = entries.count + entries.spare_count;
	return entries.is_split || !capacity
		       ? 0
		       : spare_bytes(capacity, member_of(python, dict, OBJECT_LENGTH),
				     size_bytes / capacity);
}

static uint64_t measure_capacity(python_state *python, uint64_t object, object_sort sort)
{
	uint64_t length = member_of(python, object, OBJECT_LENGTH);
	switch (sort) {
	case SORT_LIST:
		return MIN(
			spare_bytes(member_of(python, object, LIST_CAPACITY), length, WORD_BYTES),
			buffer_bytes(python, member_of(python, object, LIST_ITEMS)));
	case SORT_SET:
		return MIN(spare_bytes(member_of(python, object, SET_MASK) + 1,
				       member_of(python, object, SET_USED), 2 * (size_t)WORD_BYTES),
			   buffer_bytes(python, member_of(python, object, SET_TABLE)));
	case SORT_DICT:
		return measure_dict(python, object);
	default:
		return 0;
	}
}

bool waste_measure(python_state *python, block_id id, block_use *use)
{
	const heap_block *block = &python->graph->blocks[id];
	if (!(block->flags & BLOCK_IS_OBJECT))
		return false;
	uint64_t object = object_address(block);
	const object_type *type = type_of(python, object);
	*use = (block_use){ .character_bytes = 1 };
	if (!type)
		return true;
	uint64_t length = member_of(python, object, OBJECT_LENGTH);
	uint64_t text = place_of(python, object, BYTES_TEXT),
		 items = object + python->layout->tuple_items;
	if (type->sort == SORT_STRING)
		measure_string(python, object, use);
	else if (type->flags & TYPE_IS_BYTES)
		use->content = (address_range){ text, text + length };
	else if (type->sort == SORT_TUPLE)
		use->content = (address_range){ items, items + length * WORD_BYTES };
	else
		use->unused_bytes = measure_capacity(python, object, type->sort);
	return true;
}

/* Only the author of a class can give it slots. */
static bool is_own_module(python_state *python, uint64_t name)
{
	g_autofree char *text = name_read(python, name);
	for (size_t i = 0; text && i < python->landmarks->len; i++) {
		uint64_t module = object_address(
			&python->graph->blocks[g_array_index(python->landmarks, block_id, i)]);
		uint64_t dict = member_of(python, module, MODULE_DICT);
		if (!object_is(python, module, SORT_MODULE) ||
		    !name_is(python, dict_find(python, dict, "__name__"), text))
			continue;
		uint64_t file = dict_find(python, dict, "__file__");
		block_use path = { 0 };
		if (!object_is(python, file, SORT_STRING))
			return g_str_equal(text, "__main__");
		measure_string(python, file, &path);
		g_autofree char *place =
			image_string(python->image, path.content.start, PATH_LIMIT);
		return !strstr(place, "-packages/") && !strstr(place, "/lib/python3");
	}
	return false;
}

/* A cached_property keeps its value in the instance's dict. */
static bool needs_dict(python_state *python, uint64_t namespace)
{
	dict_entries entries = dict_open(python, namespace);
	for (uint64_t i = 0; i < entries.count; i++) {
		const object_type *type = type_of(python, dict_value(python, &entries, i));
		if (type &&
		    g_str_has_suffix(graph_type_name(python->graph, type->id), "cached_property"))
			return true;
	}
	return false;
}

/* Every base up to object must be the user's own too, or it would bring a dict. */
static bool can_have_slots(python_state *python, const object_type *type)
{
	if (!type->is_written_in_python || type->sort != SORT_PLAIN ||
	    !(type->dict_offset || type->flags & TYPE_HAS_MANAGED_DICT))
		return false;
	uint64_t order = member_of(python, type->address, TYPE_MRO);
	uint64_t count = tuple_length(python, order);
	for (uint64_t i = 0; i + 1 < MIN(count, MOST_BASES); i++) {
		uint64_t namespace = member_of(python, tuple_item(python, order, i), TYPE_DICT);
		if (!is_own_module(python, dict_find(python, namespace, "__module__")) ||
		    needs_dict(python, namespace))
			return false;
	}
	return count > 1 && count <= MOST_BASES;
}

typedef struct {
	const object_type *type;
	uint64_t count, sampled_count, sampled_bytes, attribute_count;
	bool has_data_names; /* Some attribute is named in no code, so no list of slots is whole. */
} class_census;

static void sample_instance(python_state *python, class_census *census, const heap_block *block)
{
	uint64_t dict;
	dict_entries entries = attributes_open(python, object_address(block), census->type, &dict);
	census->sampled_count++;
	census->sampled_bytes += block->size_bytes +
				 python->graph->blocks[object_at(python, dict)].size_bytes +
				 buffer_bytes(python, entries.values) +
				 (entries.is_split ? 0 : buffer_bytes(python, entries.keys));
	census->attribute_count = MAX(census->attribute_count, entries.count);
	for (uint64_t i = 0; i < entries.count; i++)
		census->has_data_names |=
			dict_value(python, &entries, i) &&
			name_attribute_step(python, dict_key(python, &entries, i)) ==
				python->unnamed_step;
}

static uint64_t size_with_slots(python_state *python, const class_census *census)
{
	const object_type *type = census->type;
	int64_t weak_offset = (int64_t)member_of(python, type->address, TYPE_WEAK_LIST_OFFSET);
	uint64_t size_bytes =
		python->debug_header_bytes * 2 + links_bytes(python) + type->basic_bytes +
		(census->attribute_count - (type->dict_offset > 0) - (weak_offset > 0)) *
			WORD_BYTES;
	return size_bytes + -size_bytes % HEADER_UNIT_BYTES;
}

void waste_remark_on_slots(python_state *python)
{
	heap_graph *graph = python->graph;
	g_autofree class_census *classes = g_new0(class_census, graph_type_count(graph));
	for (block_id id = 1; id <= graph->block_count; id = graph_next(graph, id))
		if (graph->blocks[id].flags & BLOCK_IS_OBJECT)
			classes[graph->blocks[id].type].count++;
	bool has_any = false;
	for (size_t i = 0; i < python->types->len; i++) {
		const object_type *type = python->types->pdata[i];
		if (classes[type->id].count >= SAMPLED_INSTANCES && can_have_slots(python, type)) {
			classes[type->id].type = type;
			has_any = true;
		}
	}
	for (block_id id = 1; has_any && id <= graph->block_count; id = graph_next(graph, id)) {
		const heap_block *block = &graph->blocks[id];
		class_census *census = &classes[block->type];
		/*
		 * The sample is spread over the heap, since a class's first instances are larger.
		 */
		if (census->type && block->flags & BLOCK_IS_OBJECT &&
		    (id * UINT64_C(0x9e3779b97f4a7c15) >> 32) % census->count < SAMPLED_INSTANCES)
			sample_instance(python, census, block);
	}
	for (type_id id = 1; id < graph_type_count(graph); id++) {
		const class_census *census = &classes[id];
		if (!census->sampled_count || census->has_data_names)
			continue;
		uint64_t now_bytes = census->sampled_bytes * census->count / census->sampled_count;
		uint64_t then_bytes = size_with_slots(python, census) * census->count;
		if (now_bytes > then_bytes)
			graph_add_remark(graph,
					 (graph_remark){ REMARK_SLOTS, now_bytes - then_bytes,
							 census->count, .type = id });
	}
}
