/*
 * Visits the references of one object: its fields, its attributes, its class, and what its sort
 * keeps elsewhere. The collector's links, which lie before the object, are never read.
 */
#include "heap/python/state.h"

static path_id path_after(object_walk *walk, step_id step)
{
	if (!step)
		return walk->path;
	if (step != walk->last_step) {
		walk->last_step = step;
		heap_graph *graph = walk->python->graph;
		walk->last_path =
			search_extend_from(graph, walk->path, step, graph->blocks[walk->from].type);
	}
	return walk->last_path;
}

static bool may_reach(const python_state *python, block_id id)
{
	return !python->graph->paths[id] && (!python->follows_garbage_only ||
					     python->graph->blocks[id].flags & BLOCK_IS_GARBAGE);
}

static void visit(object_walk *walk, block_id to, step_id step)
{
	python_state *python = walk->python;
	heap_graph *graph = python->graph;
	if (walk->on_object)
		walk->on_object(walk, to);
	else if (!may_reach(python, to))
		sharing_note(python, to, walk->path);
	else if (graph->blocks[to].flags & BLOCK_IS_LEAF)
		graph->paths[to] = path_after(walk, step);
	else
		search_reach(graph, to, path_after(walk, step));
}

void walk_reference(object_walk *walk, uint64_t address, step_id step)
{
	block_id to = object_at(walk->python, address);
	if (to)
		visit(walk, to, step);
}

object_walk walk_into(object_walk *walk, uint64_t address, step_id step)
{
	block_id to = object_at(walk->python, address);
	if (to && !walk->on_object && may_reach(walk->python, to)) {
		path_id path = walk->python->graph->paths[to] = path_after(walk, step);
		return (object_walk){ walk->python, to, .path = path,
				      .is_in_holder = walk->is_in_holder };
	}
	if (to)
		visit(walk, to, step);
	return (object_walk){ 0 };
}

/* A buffer's stale contents may have made it look like an object on a free list. */
static void make_part(heap_graph *graph, block_id part, block_id owner)
{
	graph->blocks[part].type = graph->blocks[owner].type;
	graph->blocks[part].flags = (graph->blocks[part].flags & ~BLOCK_IS_FREE) | BLOCK_IS_PART;
}

void walk_buffer(object_walk *walk, uint64_t address)
{
	heap_graph *graph = walk->python->graph;
	block_id id = walk->on_object ? 0 : block_at(walk->python, address);
	if (!id || graph->paths[id] || graph->blocks[id].flags & BLOCK_IS_OBJECT)
		return;
	make_part(graph, id, walk->from);
	graph->paths[id] = walk->path;
	leaked_search_words(walk->python, id);
}

void walk_part(object_walk *walk, uint64_t address)
{
	block_id id = object_at(walk->python, address);
	if (id && object_reference_count(walk->python, address) == 1)
		make_part(walk->python->graph, id, walk->from);
	walk_reference(walk, address, 0);
}

/* A block that is no object, and that a word of another may point to. */
static void reach_native(python_state *python, block_id from, block_id to, path_id path)
{
	heap_graph *graph = python->graph;
	if (!search_reach(graph, to, path))
		return;
	graph->blocks[to].flags |= BLOCK_HAS_GUESSES;
	make_part(graph, to, from);
}

void walk_guesses(python_state *python, block_id from, uint64_t start, uint64_t end)
{
	heap_graph *graph = python->graph;
	path_id path = graph->paths[from];
	while (start < end) {
		address_range used =
			image_next_content(python->image, (address_range){ start, end });
		for (uint64_t at = used.start; at + WORD_BYTES <= used.end; at += WORD_BYTES) {
			uint64_t word = image_word(python->image, at);
			block_id to = block_at(python, word);
			if (!to || graph->paths[to])
				continue;
			if (!(graph->blocks[to].flags & BLOCK_IS_OBJECT))
				reach_native(python, from, to, path);
			else if (object_address(&graph->blocks[to]) == word)
				search_reach(graph, to, path);
		}
		start = used.end;
	}
}

/*
 * A field that points to a native block may be borrowed, as a memoryview's is. So such blocks wait
 * until each owner that is known for sure has had its turn.
 */
static void walk_field(object_walk *walk, uint64_t place, step_id step)
{
	python_state *python = walk->python;
	heap_graph *graph = python->graph;
	uint64_t word = image_word(python->image, place);
	block_id to = block_at(python, word);
	if (!to)
		return;
	if (graph->blocks[to].flags & BLOCK_IS_OBJECT) {
		if (object_address(&graph->blocks[to]) == word)
			visit(walk, to, step);
	} else if (!walk->on_object && !graph->paths[to]) {
		/* Before 3.11, code keeps a dead frame and a cache, whose pointers hold nothing. */
		if (python->layout->minor < 11 &&
		    object_is(python, object_address(&graph->blocks[walk->from]), SORT_CODE))
			walk_buffer(walk, word);
		else if (python->follows_guesses)
			reach_native(python, walk->from, to, path_after(walk, step));
		else
			graph->blocks[walk->from].flags |= BLOCK_HAS_GUESSES;
	}
}

/* Some objects, such as a datetime with no zone, are shorter than their type says. */
static void walk_fields(object_walk *walk, uint64_t object, const object_type *type)
{
	const heap_block *block = &walk->python->graph->blocks[walk->from];
	uint64_t end = block->address + block->size_bytes;
	const object_field *fields = (const object_field *)type->fields->data;
	for (size_t i = 0; i < type->fields->len && object + fields[i].offset + WORD_BYTES <= end;
	     i++)
		walk_field(walk, object + fields[i].offset, fields[i].step);

	/* The nodes of a ContextVar's map are like this. */
	if (type->sort != SORT_PLAIN || type->item_bytes != WORD_BYTES ||
	    !(type->flags & TYPE_IS_COLLECTED))
		return;
	uint64_t at = object + type->basic_bytes;
	uint64_t count = member_of(walk->python, object, OBJECT_LENGTH);
	for (; count > 0 && at + WORD_BYTES <= end; count--, at += WORD_BYTES)
		walk_field(walk, at, walk->python->item_step);
}

static uint64_t managed_dict_place(const python_state *python, uint64_t object)
{
	return object - links_bytes(python) + OBJECT_MANAGED_DICT;
}

/* Since 3.11 an instance keeps just the values, until something asks for its __dict__. */
static uint64_t find_managed_values(python_state *python, uint64_t object, const object_type *type)
{
	heap_image *image = python->image;
	if (python->layout->minor == 11)
		return image_word(image, object - links_bytes(python) + OBJECT_MANAGED_VALUES);
	if (python->layout->minor == 12) {
		uint64_t word = image_word(image, managed_dict_place(python, object));
		return word % 2 ? word + 1 : 0;
	}
	uint64_t values = object + type->basic_bytes;
	return type->flags & TYPE_HAS_INLINE_VALUES &&
			       image_byte(image, values + VALUES_IS_VALID) &&
			       !image_word(image, managed_dict_place(python, object))
		       ? values
		       : 0;
}

static uint64_t find_dict(python_state *python, uint64_t object, const object_type *type)
{
	heap_image *image = python->image;
	if (type->flags & TYPE_HAS_MANAGED_DICT)
		return image_word(image, managed_dict_place(python, object));
	if (type->dict_offset >= 0)
		return type->dict_offset ? image_word(image, object + type->dict_offset) : 0;
	/* It is counted from the end of the items. An int's length has its sign. */
	int64_t length = (int32_t)image_u32(image, place_of(python, object, OBJECT_LENGTH));
	uint64_t size_bytes = type->basic_bytes + (uint64_t)ABS(length) * type->item_bytes;
	return image_word(image, object + ((size_bytes + WORD_BYTES - 1) & -(uint64_t)WORD_BYTES) +
					 type->dict_offset);
}

/* A subclass of dict, as ctypes has for its classes, may have fields too. */
static void walk_namespace(object_walk *walk, uint64_t dict, step_namer *name_step)
{
	const object_type *type = dict ? type_of(walk->python, dict) : NULL;
	object_walk inner =
		type && type->sort == SORT_DICT ? walk_into(walk, dict, 0) : (object_walk){ 0 };
	if (!inner.from)
		return;
	dict_entries entries = dict_open(walk->python, dict);
	walk_entries(&inner, &entries, name_step);
	walk_fields(&inner, dict, type);
}

/* Returns entries with no first value if the instance does not keep its values without a dict. */
static dict_entries open_managed_values(python_state *python, uint64_t object,
					const object_type *type)
{
	uint64_t values =
		type->flags & TYPE_HAS_MANAGED_DICT ? find_managed_values(python, object, type) : 0;
	if (!values)
		return (dict_entries){ 0 };
	dict_entries entries = dict_open_parts(
		python, image_word(python->image, type->address + python->layout->class_keys),
		values);
	entries.keys = 0; /* They are the class's. */
	return entries;
}

dict_entries attributes_open(python_state *python, uint64_t object, const object_type *type,
			     uint64_t *dict)
{
	dict_entries entries = open_managed_values(python, object, type);
	*dict = entries.first_value ? 0 : find_dict(python, object, type);
	return object_is(python, *dict, SORT_DICT) ? dict_open(python, *dict) : entries;
}

static void walk_attributes(object_walk *walk, uint64_t object, const object_type *type)
{
	python_state *python = walk->python;
	dict_entries entries = open_managed_values(python, object, type);
	if (entries.first_value) {
		walk_entries(walk, &entries, name_attribute_step);
		return;
	}
	uint64_t dict = find_dict(python, object, type);
	if (type->sort == SORT_CLASS || type->sort == SORT_MODULE)
		walk_namespace(walk, dict, name_variable_step);
	else
		walk_namespace(walk, dict, name_attribute_step);
}

/* A threading.local has a dict with the attributes of each thread. */
static void walk_thread_locals(object_walk *walk, uint64_t object, const object_type *type)
{
	python_state *python = walk->python;
	for (size_t i = 0; i < type->fields->len && !walk->on_object; i++) {
		uint64_t table =
			image_word(python->image,
				   object + g_array_index(type->fields, object_field, i).offset);
		if (!object_is(python, table, SORT_DICT))
			continue;
		dict_entries entries = dict_open(python, table);
		for (uint64_t k = 0; k < entries.count; k++)
			walk_namespace(walk, dict_value(python, &entries, k), name_attribute_step);
	}
}

void walk_object(object_walk *walk)
{
	python_state *python = walk->python;
	const heap_block *block = &python->graph->blocks[walk->from];
	uint64_t object = object_address(block);
	const object_type *type = block->flags & BLOCK_IS_LEAF ? NULL : type_of(python, object);
	if (!type)
		return;
	walk_attributes(walk, object, type);
	walk_contents(walk, object, type);
	walk_variables(walk, object, type);
	if (type->sort == SORT_THREAD_LOCAL)
		walk_thread_locals(walk, object, type);
	walk_fields(walk, object, type);
	if (type->block && python->graph->blocks[type->block].flags & BLOCK_IS_OBJECT)
		visit(walk, type->block, python->class_step);
}
