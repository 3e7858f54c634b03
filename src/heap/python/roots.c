/*
 * The order in which roots are searched from. An object goes to the first group that reaches it:
 *
 *   modules' variables; unreachable cycles; waiting tasks and running functions; event loops;
 *   handlers of signals; what objects may hold through native blocks; the interpreter's state;
 *   the engine's native roots; the interpreter's lists and dicts; and last the objects that are
 *   alive by their counts alone.
 *
 * What a later group starts from is given its path at once, so that no earlier search passes
 * through it. Otherwise any variable that leads to a module or to the loop would hold all of that.
 */
#include "heap/python/state.h"

typedef struct {
	char *name;
	block_id block;
	uint64_t dict;
} named_module;

static uint64_t landmark(python_state *python, size_t index, object_sort sort)
{
	const heap_block *block =
		&python->graph->blocks[g_array_index(python->landmarks, block_id, index)];
	return object_is(python, object_address(block), sort) ? object_address(block) : 0;
}

/* Gives a block a path without following it. Returns whether it had none. */
static bool reserve(python_state *python, block_id id, path_id path)
{
	if (!id || !path || python->graph->paths[id])
		return false;
	python->graph->paths[id] = path;
	return true;
}

static void follow_reserved(python_state *python, block_id id)
{
	walk_object(&(object_walk){ python, id, .path = python->graph->paths[id],
				    .is_in_holder = true });
}

static void reserve_module(python_state *python, uint64_t key, uint64_t module, GArray *modules)
{
	g_autofree char *name = name_read(python, key);
	block_id id = object_at(python, module);
	if (!name || !id || python->graph->paths[id] || !object_is(python, module, SORT_MODULE))
		return;
	uint64_t dict = member_of(python, module, MODULE_DICT);
	path_id path = search_holder(python->graph, HELD_BY_VARIABLE, name);
	reserve(python, id, path);
	bool has_dict = object_is(python, dict, SORT_DICT) &&
			reserve(python, object_at(python, dict), path);
	g_array_append_vals(modules,
			    &(named_module){ g_steal_pointer(&name), id, has_dict ? dict : 0 }, 1);
}

/*
 * sys.modules is in the order in which the imports ended, so the module that defines a variable
 * comes before those that import it. Only __main__, which has not ended, is out of place.
 */
static void reserve_modules(python_state *python, uint64_t table, GArray *modules)
{
	if (!object_is(python, table, SORT_DICT))
		return;
	uint64_t main_module = dict_find(python, table, "__main__"), main_key = 0;
	dict_entries entries = dict_open(python, table);
	for (uint64_t i = 0; i < entries.count; i++) {
		uint64_t key = dict_key(python, &entries, i),
			 module = dict_value(python, &entries, i);
		if (module != main_module)
			reserve_module(python, key, module, modules);
		else if (name_is(python, key, "__main__"))
			main_key = key;
	}
	reserve_module(python, main_key, main_module, modules);
}

static void reach_variables(python_state *python, const named_module *module)
{
	heap_graph *graph = python->graph;
	dict_entries entries = dict_open(python, module->dict);
	object_walk own = { python, object_at(python, module->dict),
			    .path = graph->paths[module->block] };
	walk_buffer(&own, entries.keys);
	walk_buffer(&own, entries.values);
	for (uint64_t i = 0; i < entries.count; i++) {
		uint64_t key = dict_key(python, &entries, i),
			 value = dict_value(python, &entries, i);
		walk_reference(&own, key, 0);
		if (!object_at(python, value))
			continue;
		g_autofree char *variable = name_read_identifier(python, key);
		g_autofree char *name = g_strconcat(module->name, ".", variable ?: "*", NULL);
		walk_reference(
			&(object_walk){ python, own.from,
					.path = search_holder(graph, HELD_BY_VARIABLE, name) },
			value, 0);
	}
}

/* A core that is cut short may lack sys.modules, and still have some of the modules. */
static void reserve_stray_modules(python_state *python, GArray *modules)
{
	for (int is_main = false; is_main <= true; is_main++)
		for (size_t i = 0; i < python->landmarks->len; i++) {
			uint64_t module = landmark(python, i, SORT_MODULE);
			uint64_t dict = module ? member_of(python, module, MODULE_DICT) : 0;
			uint64_t name = dict ? dict_find(python, dict, "__name__") : 0;
			if (name && name_is(python, name, "__main__") == is_main)
				reserve_module(python, name, module, modules);
		}
}

/* Returns whether sys.modules was found. */
static bool search_modules(python_state *python)
{
	g_autoptr(GArray) modules = g_array_new(FALSE, FALSE, sizeof(named_module));
	for (size_t i = 0; i < python->landmarks->len; i++) {
		uint64_t module = landmark(python, i, SORT_MODULE);
		uint64_t dict = module ? member_of(python, module, MODULE_DICT) : 0;
		if (dict && name_is(python, dict_find(python, dict, "__name__"), "sys"))
			reserve_modules(python, dict_find(python, dict, "modules"), modules);
	}
	bool has_table = modules->len;
	if (python->image->is_partial)
		reserve_stray_modules(python, modules);
	for (size_t i = 0; i < modules->len; i++) {
		named_module *module = &g_array_index(modules, named_module, i);
		if (module->dict)
			reach_variables(python, module);
		g_free(module->name);
	}
	for (size_t i = 0; i < modules->len; i++)
		follow_reserved(python, g_array_index(modules, named_module, i).block);
	search_spread(python->graph);
	return has_table;
}

/* A task that no variable holds counts as a call of its coroutine's function. */
static void reach_task(python_state *python, uint64_t task)
{
	const object_type *type = type_of(python, task);
	for (size_t i = 0; type && i < type->fields->len; i++) {
		uint64_t field = task + g_array_index(type->fields, object_field, i).offset;
		uint64_t coroutine = image_word(python->image, field);
		block_id id = object_at(python, coroutine);
		if (!id || !object_is(python, coroutine, SORT_GENERATOR))
			continue;
		uint64_t frame = frame_of_generator(python, coroutine);
		path_id holder = frame ? frame_holder(python, frame) : 0;
		if (holder && search_reach(python->graph, object_at(python, task), holder) &&
		    reserve(python, id, holder))
			follow_reserved(python, id);
	}
}

static void search_functions(python_state *python, const GArray *frames)
{
	for (size_t i = 0; i < python->landmarks->len; i++)
		if (landmark(python, i, SORT_TASK))
			reach_task(python, landmark(python, i, SORT_TASK));
	for (size_t i = 0; i < frames->len; i++) {
		uint64_t frame = g_array_index(frames, uint64_t, i);
		path_id holder = frame_holder(python, frame);
		if (holder)
			walk_frame(&(object_walk){ python, .path = holder, .is_in_holder = true },
				   frame);
	}
	search_spread(python->graph);
}

/*
 * These have small buffers with stale pointers at their ends, which must not win over an instance.
 */
static bool is_definition(python_state *python, uint64_t object)
{
	return object_is(python, object, SORT_CLASS) || object_is(python, object, SORT_MODULE) ||
	       object_is(python, object, SORT_CODE);
}

/* Follows again the objects that left some of their fields for later: the garbage, or the rest. */
static void search_guesses(python_state *python, unsigned garbage_flag)
{
	heap_graph *graph = python->graph;
	unsigned wanted = BLOCK_IS_OBJECT | BLOCK_HAS_GUESSES;
	python->follows_guesses = true;
	for (int is_last = false; is_last <= true; is_last++) {
		for (block_id id = 1; id <= graph->block_count; id = graph_next(graph, id))
			if ((graph->blocks[id].flags & (wanted | BLOCK_IS_GARBAGE)) ==
				    (wanted | garbage_flag) &&
			    is_definition(python, object_address(&graph->blocks[id])) == is_last)
				walk_object(&(object_walk){ python, id, .path = graph->paths[id] });
		search_spread(graph);
	}
}

void roots_search_first(python_state *python)
{
	heap_graph *graph = python->graph;
	running_python running = threads_read(python);
	g_autoptr(GArray) states = running.states;
	g_autoptr(GArray) frames = running.frames;
	if (running.is_collector_off)
		graph_add_fact(graph, "PythonCollector", "off");
	if (running.closed_count) {
		g_autofree char *count =
			g_strdup_printf("%" G_GUINT64_FORMAT, running.closed_count);
		graph_add_fact(graph, "PythonClosedInterpreters", count);
	}

	path_id interpreter = search_holder(graph, HELD_BY_OTHER, "[interpreter]");
	path_id loop = search_holder(graph, HELD_BY_OTHER, "[event loop]");
	for (size_t i = 0; i < states->len; i++)
		reserve(python, block_at(python, g_array_index(states, uint64_t, i)), interpreter);
	for (size_t i = 0; i < frames->len; i++) {
		uint64_t frame = g_array_index(frames, uint64_t, i);
		reserve(python, object_at(python, frame), frame_holder(python, frame));
	}
	for (size_t i = 0; i < python->landmarks->len; i++)
		reserve(python, object_at(python, landmark(python, i, SORT_EVENT_LOOP)), loop);

	bool has_all_modules = search_modules(python);
	garbage_search(python, frames);
	search_functions(python, frames);
	for (size_t i = 0; i < python->landmarks->len; i++)
		if (landmark(python, i, SORT_EVENT_LOOP))
			follow_reserved(python, g_array_index(python->landmarks, block_id, i));
	search_spread(graph);
	interpreter_search_handlers(python);
	for (size_t i = 0; i < frames->len; i++)
		frame_guess_stack(python, g_array_index(frames, uint64_t, i));
	search_spread(graph);
	search_guesses(python, 0);
	/*
	 * The interpreter leads to nearly everything, so it would seem to hold the modules' part.
	 */
	if (!has_all_modules && python->image->is_partial)
		roots_search_last(python);
	interpreter_search_first(python, states, interpreter);
}

void roots_search_last(python_state *python)
{
	search_guesses(python, BLOCK_IS_GARBAGE);
	interpreter_search_last(python);
	/* Unless all memory is of one moment, the pointers to them may just have been missed. */
	if (python->image->is_running || python->image->is_partial)
		leaked_search_objects(
			python, search_holder(python->graph, HELD_BY_OTHER, "[undetermined]"));
	else
		leaked_search(python);
}
