/*
 * Reads the interpreter's own data, in which many pointers hold nothing. The collector's lists
 * point to the newest objects, and the free lists still point to the lists and dicts that they have
 * handed out. Those must not come before the code that is filling them.
 */
#include "format/signal_name.h"
#include "heap/image/modules.h"
#include "heap/python/state.h"

#include <signal.h>

#define INTERNED_HOLDER "[interned strings]"

enum {
	HANDLER_BYTES = 2 * WORD_BYTES, /* A flag, and the function. */
	LAST_SIGNAL = 64,
	/* glibc keeps this signal and the next for itself. */
	RESERVED_SIGNAL = 32,
	LEAST_INTERNED = 256,
};

typedef void place_visitor(python_state *python, uint64_t place);

static void visit_range(python_state *python, address_range range, place_visitor *visit)
{
	while (range.start < range.end) {
		address_range used = image_next_content(python->image, range);
		for (uint64_t at = used.start; at + WORD_BYTES <= used.end; at += WORD_BYTES)
			visit(python, at);
		range.start = used.end;
	}
}

static void visit_static_data(python_state *python, place_visitor *visit)
{
	const GArray *regions = python->image->regions;
	const image_module *module =
		image_module_at(python->image, python->runtime ?: python->type_type);
	for (size_t i = 0; module && i < regions->len; i++) {
		const image_region *region = &g_array_index(regions, image_region, i);
		if (region->kind == KIND_BINARY && region->is_writable &&
		    image_module_at(python->image, region->start) == module)
			visit_range(python, (address_range){ region->start, region->end }, visit);
	}
}

static uint64_t handler_of(python_state *python, uint64_t table, unsigned number)
{
	return image_word(python->image, table + (uint64_t)number * HANDLER_BYTES);
}

/* The table is known by the signals that can have no handler: they have SIG_DFL or None. */
static void reach_handlers(python_state *python, uint64_t table)
{
	uint64_t plain = handler_of(python, table, SIGKILL);
	if (!plain || handler_of(python, table, SIGSTOP) != plain || handler_of(python, table, 0))
		return;
	uint64_t none = handler_of(python, table, RESERVED_SIGNAL);
	if (none == plain || handler_of(python, table, RESERVED_SIGNAL + 1) != none ||
	    !object_is(python, plain, SORT_DATA) || !object_is(python, none, SORT_PLAIN))
		return;
	for (unsigned number = 1; number <= LAST_SIGNAL; number++) {
		uint64_t handler = handler_of(python, table, number);
		if (handler == plain || !object_at(python, handler))
			continue;
		g_autofree char *name =
			signal_name(number)
				? g_strdup_printf("[handler of SIG%s]", signal_name(number))
				: g_strdup_printf("[handler of signal %u]", number);
		search_reach(python->graph, object_at(python, handler),
			     search_holder(python->graph, HELD_BY_OTHER, name));
	}
}

void interpreter_search_handlers(python_state *python)
{
	visit_static_data(python, reach_handlers);
	search_spread(python->graph);
}

/* That table has each string as its own value. */
static bool is_table_of_interned(python_state *python, uint64_t dict)
{
	dict_entries entries = dict_open(python, dict);
	uint64_t key = entries.count >= LEAST_INTERNED ? dict_key(python, &entries, 0) : 0;
	return object_is(python, key, SORT_STRING) && dict_value(python, &entries, 0) == key;
}

/* Returns whether the word at a place is not to be followed now. */
static bool put_off(python_state *python, uint64_t place)
{
	heap_graph *graph = python->graph;
	uint64_t word = image_word(python->image, place);
	block_id id = block_at(python, word);
	const heap_block *block = &graph->blocks[id];
	if (!id || graph->paths[id] || !(block->flags & BLOCK_IS_OBJECT))
		return false;
	if (word != object_address(block))
		return word < object_address(block);
	bool is_dict = object_is(python, word, SORT_DICT);
	if (is_dict && is_table_of_interned(python, word))
		graph->paths[id] = search_holder(graph, HELD_BY_OTHER, INTERNED_HOLDER);
	else if (!is_dict && !object_is(python, word, SORT_LIST))
		return false;
	g_array_append_val(python->put_off, id);
	return true;
}

static void hide_if_put_off(python_state *python, uint64_t place)
{
	if (put_off(python, place))
		search_hide_word(python->graph, place);
}

static void guess_unless_put_off(python_state *python, uint64_t place)
{
	if (!put_off(python, place))
		walk_guesses(python, block_at(python, place), place, place + WORD_BYTES);
}

void interpreter_search_first(python_state *python, const GArray *states, path_id holder)
{
	heap_graph *graph = python->graph;
	for (size_t i = 0; i < states->len; i++) {
		block_id id = block_at(python, g_array_index(states, uint64_t, i));
		const heap_block *block = &graph->blocks[id];
		if (id && graph->paths[id] == holder &&
		    items_allowed(python, block->address, block->size_bytes / WORD_BYTES,
				  WORD_BYTES))
			visit_range(python, (address_range){ block->address, block_end(block) },
				    guess_unless_put_off);
	}
	search_spread(graph);
	visit_static_data(python, hide_if_put_off);
}

void interpreter_search_last(python_state *python)
{
	heap_graph *graph = python->graph;
	path_id holder = search_holder(graph, HELD_BY_OTHER, "[interpreter]");
	path_id interned = search_holder(graph, HELD_BY_OTHER, INTERNED_HOLDER);
	for (size_t i = 0; i < python->put_off->len; i++) {
		block_id id = g_array_index(python->put_off, block_id, i);
		if (graph->paths[id] == interned)
			walk_object(&(object_walk){ python, id, .path = interned });
		search_reach(graph, id, holder);
	}
	search_spread(graph);
}
