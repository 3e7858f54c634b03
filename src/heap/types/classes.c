/*
 * Objects that say what they are: those of C++ by their vtables, as the Itanium ABI lays them out,
 * and tokio's tasks by their table of functions.
 */
#include "heap/types/state.h"
#include "symbols/demangle.h"
#include "symbols/names.h"

#define TASK_HEADER "tokio::runtime::task::core::Header"
#define TASK_CELL "tokio::runtime::task::core::Cell"
#define TASK_POLL "tokio::runtime::task::raw::poll"
#define VTABLE_PREFIX "_ZTV"

enum {
	TYPE_INFO_NAME = WORD_BYTES,
	NAME_LIMIT_BYTES = 8192,
	TRIED_FUNCTIONS = 16,
	/* With no DWARF for its size, a class is not taken to fill a larger block than this. */
	UNSIZED_LIMIT_BYTES = 64 << 10,
	/* The blocks of one size differ by up to this much. */
	SAME_SIZE_BYTES = 16,
};

void class_free(void *class)
{
	if (class)
		g_free(((dynamic_class *)class)->name);
	g_free(class);
}

static char *read_type_name(heap_image *image, uint64_t vtable)
{
	uint64_t info = image_word(image, vtable + VTABLE_TYPE_INFO);
	uint64_t name = image_module_at(image, info) ? image_word(image, info + TYPE_INFO_NAME) : 0;
	return image_module_at(image, name) ? image_string(image, name, NAME_LIMIT_BYTES) : NULL;
}

/* A type_info is itself an object of one of the ABI's classes. With no RTTI, a symbol may tell. */
static char *name_vtable(heap_image *image, image_module *module, uint64_t vtable)
{
	if (image_word(image, vtable + VTABLE_OFFSET_TO_TOP))
		return NULL;
	uint64_t info = image_word(image, vtable + VTABLE_TYPE_INFO);
	if (!info) {
		const image_region *code = image_region_at(image, image_word(image, vtable));
		const char *linkage_name = code && code->is_executable
						   ? image_module_name_at(module, vtable - 1)
						   : NULL;
		return linkage_name && g_str_has_prefix(linkage_name, VTABLE_PREFIX)
			       ? demangle_cxx_type(linkage_name + strlen(VTABLE_PREFIX))
			       : NULL;
	}
	g_autofree char *sort = read_type_name(image, image_word(image, info));
	if (!sort || !g_str_has_prefix(sort, "N10__cxxabiv1"))
		return NULL;
	/* GCC marks the names of classes that are local to a file. */
	g_autofree char *name = read_type_name(image, vtable);
	return name ? demangle_cxx_type(name + (*name == '*')) : NULL;
}

static bool find_function(types_state *types, uint64_t address, Dwarf_Die *found)
{
	uint32_t line;
	const GArray *chain = dwarf_index_scopes(types->dwarf, address, &line);
	if (chain)
		*found = g_array_index(chain, Dwarf_Die, chain->len - 1);
	return chain;
}

/* A task's function has the same template arguments as the cell that the task is in. */
static char *name_task(types_state *types, uint64_t vtable)
{
	Dwarf_Die poll;
	if (!find_function(types, image_word(types->image, vtable + types->task_poll_offset),
			   &poll) ||
	    g_strcmp0(die_names_get(dwarf_index_names(types->dwarf), &poll), TASK_POLL) != 0)
		return NULL;
	const char *arguments = strchr(dwarf_diename(&poll) ?: "", '<');
	return arguments ? g_strconcat(TASK_CELL, arguments, NULL) : NULL;
}

static dynamic_class *find_class(types_state *types, uint64_t vtable, bool is_task)
{
	uint64_t key = vtable | is_task;
	uint32_t number = vtable % WORD_BYTES ? 0 : index_map_get(&types->class_numbers, key);
	if (number != INDEX_NONE)
		return types->classes->pdata[number];
	image_module *module = image_module_at(types->image, vtable);
	if (!module)
		return NULL;
	char *name = is_task ? name_task(types, vtable) : name_vtable(types->image, module, vtable);
	index_map_set(&types->class_numbers, key, name ? types->classes->len : 0);
	if (!name)
		return NULL;
	dynamic_class *class = g_new(dynamic_class, 1);
	*class = (dynamic_class){ name, is_task ? 0 : vtable, .least_bytes = UINT64_MAX };
	g_ptr_array_add(types->classes, class);
	return class;
}

dynamic_class *class_at(types_state *types, uint64_t address)
{
	dynamic_class *class = find_class(types, image_word(types->image, address), false);
	return class || !types->task_vtable_offset
		       ? class
		       : find_class(types,
				    image_word(types->image, address + types->task_vtable_offset),
				    true);
}

static void find_task_layout(types_state *types)
{
	Dwarf_Die header;
	found_member vtable, poll;
	if (types->dwarf && dwarf_index_find(types->dwarf, TASK_HEADER, &header) &&
	    die_find_member(types->dwarf, header, "vtable", &vtable) &&
	    die_find_member(types->dwarf, die_type(&vtable.type), "poll", &poll)) {
		types->task_vtable_offset = vtable.offset;
		types->task_poll_offset = poll.offset;
	}
}

void classes_find(types_state *types)
{
	heap_graph *graph = types->graph;
	find_task_layout(types);
	for (block_id id = 1; id <= graph->block_count; id = graph_next(graph, id)) {
		const heap_block *block = &graph->blocks[id];
		dynamic_class *class =
			block->type || block->flags & (BLOCK_IS_FREE | BLOCK_IS_POOLED)
				? NULL
				: class_at(types, block->address);
		if (class)
			class->least_bytes = MIN(class->least_bytes, (uint64_t)block->size_bytes);
	}
}

/*
 * Tells whether a function is a method of the class. The linker may have merged it with another's.
 */
static bool is_method_of(types_state *types, const dynamic_class *class, const char *linkage_name,
			 Dwarf_Die *scope)
{
	g_autofree char *method = linkage_name ? demangle_cxx_function(linkage_name) : NULL;
	if (method)
		return g_str_has_prefix(method, class->name) &&
		       g_str_has_prefix(method + strlen(class->name), "::");
	/* GCC gives no linkage name to the methods of a class that is local to a file. */
	g_autofree char *own = type_name_of(types, *scope), *wanted = type_name_tidy(class->name);
	g_autofree char *plain = name_from_source(class->name);
	return g_str_equal(own, wanted) ||
	       (strstr(class->name, "lambda") &&
		g_strcmp0(die_names_get(dwarf_index_names(types->dwarf), scope), plain) == 0);
}

/* RTTI and DWARF spell template arguments differently, so a class is best found by its methods. */
static Dwarf_Die find_definition(types_state *types, const dynamic_class *class)
{
	Dwarf_Die found = { 0 }, function;
	if (!types->dwarf || dwarf_index_find(types->dwarf, class->name, &found))
		return found;
	for (uint64_t i = 0; class->vtable && i < TRIED_FUNCTIONS; i++) {
		if (!find_function(types, image_word(types->image, class->vtable + i * WORD_BYTES),
				   &function))
			continue;
		const char *linkage_name = NULL;
		Dwarf_Die declaration = die_declaration(function, &linkage_name);
		Dwarf_Die *scope = die_names_scope(dwarf_index_names(types->dwarf), &declaration);
		if (scope && die_is_class(scope) && is_method_of(types, class, linkage_name, scope))
			return die_resolve(types->dwarf, *scope);
	}
	return (Dwarf_Die){ 0 };
}

static shape *class_shape(types_state *types, dynamic_class *class)
{
	if (class->layout)
		return class->layout;
	shape *layout = class->layout = shape_new(types, find_definition(types, class));
	g_autofree char *name = type_name_tidy(class->name);
	layout->name = graph_type(
		types->graph, name,
		(type_traits){ class->vtable ? LANGUAGE_CXX : LANGUAGE_RUST, TYPE_OF_OBJECT });
	layout->counts = g_str_has_prefix(class->name, "std::_Sp_counted_") ? COUNTS_OF_LIBSTDCXX
			 : g_pattern_match_simple("std::__*::__shared_ptr_*", class->name)
				 ? COUNTS_OF_LIBCXX
				 : COUNTS_NONE;
	return layout;
}

/* libstdc++ counts owners, and observers plus one. libc++ counts each from -1, in longs. */
static bool has_owners(const types_state *types, reference_counts counts, uint64_t address)
{
	return counts == COUNTS_OF_LIBSTDCXX
		       ? image_u32(types->image, address + WORD_BYTES) != 0
		       : (int64_t)image_word(types->image, address + WORD_BYTES) >= 0;
}

/* Only weak pointers keep such a block, with the room of the object that make_shared put in it. */
static shape *expired_shape(types_state *types, dynamic_class *class)
{
	if (class->expired)
		return class->expired;
	const char *object = graph_type_name(types->graph, class->layout->name);
	g_autofree char *name = g_str_has_prefix(object, "std::shared_ptr<")
					? g_strconcat("std::weak_ptr", strchr(object, '<'), NULL)
					: g_strconcat("std::weak_ptr<", object, ">", NULL);
	class->expired = shape_new(types, (Dwarf_Die){ 0 });
	class->expired->size_bytes = class->layout->size_bytes;
	class->expired->name =
		graph_type(types->graph, name, (type_traits){ LANGUAGE_CXX, TYPE_OF_OBJECT });
	return class->expired;
}

/* Tells whether a block has a word after its first. */
static bool has_word(const types_state *types, const heap_block *block, uint64_t word)
{
	for (uint64_t at = block->address + WORD_BYTES; at + WORD_BYTES < block_end(block);
	     at += WORD_BYTES)
		if (image_word(types->image, at) == word)
			return true;
	return false;
}

/* An array of the class, or an arena that begins with one of its objects, repeats the vtable. */
static bool fills_block(types_state *types, const dynamic_class *class, block_id id)
{
	const heap_block *block = &types->graph->blocks[id];
	if (class->layout->size_bytes)
		return claim_fits(types, id, class->layout->size_bytes);
	return class->layout->counts ||
	       (block->size_bytes <=
			MIN(class->least_bytes + SAME_SIZE_BYTES, UNSIZED_LIMIT_BYTES) &&
		!has_word(types, block, class->vtable));
}

bool class_claim(types_state *types, block_id id, edge_strength edge)
{
	const heap_block *block = &types->graph->blocks[id];
	dynamic_class *class = class_at(types, block->address);
	shape *layout = class ? class_shape(types, class) : NULL;
	if (!layout || layout->size_bytes > block->size_bytes)
		return false;
	claim_strength strength = !fills_block(types, class, id) ? CLAIM_OF_PREFIX
				  : edge == EDGE_OF_OWNER        ? CLAIM_OF_OWNER
								 : CLAIM_OF_VTABLE;
	if (layout->counts && !has_owners(types, layout->counts, block->address))
		layout = expired_shape(types, class);
	claim_make(types, id, (block_claim){ layout->number, .strength = strength }, edge);
	return true;
}

/* An object has a weak pointer to its own control block if it can give out shared ones. */
bool class_has_observers(const types_state *types, reference_counts counts, const heap_block *block)
{
	uint64_t start = block->address;
	uint64_t count =
		counts == COUNTS_OF_LIBSTDCXX
			? image_u32(types->image, start + WORD_BYTES + sizeof(uint32_t)) - 1
			: image_word(types->image, start + 2 * (uint64_t)WORD_BYTES);
	return count > 1 || (count == 1 && !has_word(types, block, start));
}
