#include "heap/python/python.h"

#include "heap/image/modules.h"
#include "heap/python/state.h"

#define TYPE_TYPE "PyType_Type"

enum {
	/* A word is read in each pass, and an instance has its class's keys read again. */
	READS_PER_WORD = 16,
	LEAST_READS = 1 << 20,
};

/* An executable that uses a library's variable may hold the copy that everyone uses. */
static uint64_t find_variable(const heap_image *image, const char *name)
{
	image_module *module = image_find_exporter(image, name);
	return module ? image_module_find(module, name) : 0;
}

/* Before 3.11 the version is not exported, but each release added functions. */
static unsigned minor_version(heap_image *image)
{
	uint64_t version = find_variable(image, "Py_Version");
	if (version)
		return image_byte(image, version + 3) == 3 ? image_byte(image, version + 2) : 0;
	return image_find_exporter(image, "PyModule_AddObjectRef")    ? 10
	       : image_find_exporter(image, "PyInterpreterState_Get") ? 9
								      : 0;
}

/*
 * Free-threaded builds have a longer head in every object. So have those before 3.13 that trace
 * references, for which there is no layout.
 */
static unsigned find_extra_head(heap_image *image, uint64_t type_type)
{
	return image_word(image, type_type + OBJECT_TYPE) == type_type ? 0
								       : FREE_THREADED_EXTRA_HEAD;
}

static const object_layout *find_layout(heap_image *image, uint64_t type_type)
{
	unsigned extra_head = find_extra_head(image, type_type);
	g_autofree char *name = image_string(
		image, image_word(image, type_type + extra_head + TYPE_NAME), NAME_LIMIT);
	return g_str_equal(name, "type") ? object_layout_of(minor_version(image), extra_head)
					 : NULL;
}

/* Returns the address of one of the first objects, or 0 if the interpreter has not been started. */
static uint64_t find_first_object(heap_image *image, uint64_t type_type)
{
	return image_word(image, type_type + find_extra_head(image, type_type) + TYPE_MRO);
}

static uint64_t count_words(const heap_image *image)
{
	uint64_t count = 0;
	for (size_t i = 0; i < image->contents->len; i++) {
		const address_range *range = &g_array_index(image->contents, address_range, i);
		count += (range->end - range->start) / WORD_BYTES;
	}
	return count;
}

/* A shared library lies above the heap, so a core that is cut short loses it first. */
static bool is_cut_off(heap_image *image, uint64_t type_type)
{
	if (!image->is_core || !image->is_partial ||
	    (type_type && find_first_object(image, type_type)))
		return false;
	for (size_t i = 0; i < image->regions->len; i++)
		if (strstr(g_array_index(image->regions, image_region, i).path, "/libpython3"))
			return true;
	return false;
}

static void *python_open(heap_graph *graph)
{
	heap_image *image = graph->image;
	uint64_t type_type = find_variable(image, TYPE_TYPE);
	if (is_cut_off(image, type_type)) {
		pools_add(graph);
		graph_add_trouble(
			graph, "Python's library was in that part, so its objects have no types");
		return NULL;
	}
	if (!type_type)
		return NULL;
	/* An executable may only hold a copy of the variable. */
	image_module *code = image_find_exporter(image, "PyType_Ready");
	if (code)
		code->is_interpreter = true;
	const object_layout *layout = find_layout(image, type_type);
	if (!layout) {
		graph_add_trouble(
			graph,
			"this version or build of Python is not supported, so its objects have no types");
		return NULL;
	}
	/* The library is loaded, but the interpreter has not been started. */
	if (!find_first_object(image, type_type))
		return NULL;

	python_state *python = g_new0(python_state, 1);
	python->graph = graph;
	python->image = image;
	python->layout = layout;
	python->type_type = type_type;
	python->runtime = find_variable(image, "_PyRuntime");
	python->reads_left = LEAST_READS + READS_PER_WORD * count_words(image);
	python->types = g_ptr_array_new_with_free_func(type_free);
	python->landmarks = g_array_new(FALSE, FALSE, sizeof(block_id));
	python->put_off = g_array_new(FALSE, FALSE, sizeof(block_id));
	python->source_names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	python->codes = g_hash_table_new_full(NULL, NULL, NULL, code_facts_free);
	return python;
}

static void python_add_blocks(void *state)
{
	python_state *python = state;
	if (!segments_add(python, find_first_object(python->image, python->type_type)))
		pools_add(python->graph);
}

static void python_type_blocks(void *state)
{
	python_state *python = state;
	python->item_step = search_step(python->graph, "[*]");
	python->unnamed_step = search_step(python->graph, ".*");
	python->class_step = search_step(python->graph, ".__class__");
	python->closure_step = search_step(python->graph, ".__closure__");
	objects_find(python);
}

static void python_search_first(void *state)
{
	roots_search_first(state);
}

static void python_search_last(void *state)
{
	python_state *python = state;
	roots_search_last(python);
	sharing_finish(python);
	if (!python->reads_left)
		graph_add_trouble(python->graph,
				  "Python's objects are damaged, so not all were followed");
}

static bool python_follow(void *state, block_id id)
{
	python_state *python = state;
	const heap_block *block = &python->graph->blocks[id];
	if (block->flags & BLOCK_IS_OBJECT)
		walk_object(&(object_walk){ python, id, .path = python->graph->paths[id] });
	else if (block->flags & BLOCK_HAS_GUESSES)
		walk_guesses(python, id, block->address, block->address + block->size_bytes);
	leaked_search_words(python, id);
	return block->flags & (BLOCK_IS_OBJECT | BLOCK_HAS_GUESSES);
}

static void python_finish(void *state)
{
	waste_remark_on_slots(state);
}

static bool python_measure(void *state, block_id id, block_use *use)
{
	return waste_measure(state, id, use);
}

static void python_close(void *state)
{
	python_state *python = state;
	g_ptr_array_unref(python->types);
	index_map_clear(&python->type_indexes);
	g_array_unref(python->landmarks);
	g_array_unref(python->put_off);
	g_hash_table_unref(python->source_names);
	index_map_clear(&python->source_strings);
	g_hash_table_unref(python->codes);
	g_clear_pointer(&python->sharers, g_array_unref);
	g_free(python);
}

const heap_language python_language = {
	.open = python_open,
	.add_blocks = python_add_blocks,
	.type_blocks = python_type_blocks,
	.search_first = python_search_first,
	.search_last = python_search_last,
	.follow = python_follow,
	.finish = python_finish,
	.measure = python_measure,
	.close = python_close,
};
