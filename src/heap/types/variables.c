/* The roots that have types: global, thread-local and local variables. */
#include "heap/dwarf/threads.h"
#include "heap/types/state.h"
#include "symbols/names.h"

/* Returns the shape of a variable that can lead to blocks, or NULL. */
static shape *shape_of_variable(types_state *types, Dwarf_Die *variable)
{
	shape *layout = shape_of(types, die_type(variable));
	return shape_slots(types, layout)->len ? layout : NULL;
}

static uint64_t address_of(types_state *types, const location *found)
{
	types->value = found->value;
	return found->address ?: VALUE_ADDRESS;
}

/*
 * Most variables of a large program lead nowhere, and reading their types would take the longest.
 */
static bool may_hold_blocks(types_state *types, Dwarf_Die *variable, const location *found)
{
	uint64_t start = address_of(types, found);
	uint64_t end = start + shape_of(types, die_type(variable))->size_bytes;
	if (!found->address)
		return true;
	for (address_range rest = { start, end }; rest.start < rest.end;) {
		address_range part = image_next_content(types->image, rest);
		for (uint64_t at = part.start; at < part.end; at += WORD_BYTES)
			if (claim_find(types, image_word(types->image, at)))
				return true;
		rest.start = part.end;
	}
	return false;
}

/* A holder has the name that the search of untyped words gives it. */
static path_id name_static(types_state *types, static_variable *variable, uint64_t address)
{
	heap_graph *graph = types->graph;
	const char *linkage_name =
		variable->is_thread_local ? NULL : image_module_name_at(variable->module, address);
	const char *source_name = die_names_get(dwarf_index_names(types->dwarf), &variable->die);
	g_autofree char *name = linkage_name ? name_from_linkage(linkage_name)
					     : g_strdup(source_name ?: "{unnamed}");
	if (!variable->is_thread_local)
		return search_holder(graph, HELD_BY_VARIABLE, name);
	g_autofree char *plain = type_name_tidy(name);
	g_autofree char *step = g_strconcat(" ", plain, NULL);
	return search_extend(graph, search_bracketed(graph, "", "thread-local"),
			     search_step(graph, step));
}

static void walk_static(types_state *types, static_variable *variable, uint64_t thread_locals)
{
	location_context context = { types->image, variable->module,
				     .thread_locals = thread_locals };
	location found;
	shape *layout = location_of(&context, &variable->die, DW_AT_location, &found) &&
					may_hold_blocks(types, &variable->die, &found)
				? shape_of_variable(types, &variable->die)
				: NULL;
	if (layout)
		walk_slots(
			&(typed_walk){ types, .path = name_static(types, variable, found.address) },
			layout->slots, address_of(types, &found));
	types->value = NULL;
}

static void search_statics(types_state *types, bool are_thread_local)
{
	const GArray *variables = dwarf_index_variables(types->dwarf),
		     *threads = types->image->threads;
	const image_module *module = NULL;
	uint64_t number = 0;
	for (size_t i = 0; i < variables->len; i++) {
		static_variable *variable = &g_array_index(variables, static_variable, i);
		if (variable->is_thread_local != are_thread_local)
			continue;
		if (!are_thread_local) {
			walk_static(types, variable, 0);
			continue;
		}
		if (variable->module != module)
			number = thread_locals_number(types->image, module = variable->module);
		for (size_t k = 0; k < threads->len; k++)
			walk_static(types, variable,
				    thread_locals_address(types->image,
							  &g_array_index(threads, image_thread, k),
							  number));
	}
}

/* One function of a frame, which may be inlined into others. */
typedef struct {
	types_state *types;
	const location_context *frame;
	path_id holder;
	const char *function;
	uint64_t line; /* That it has come to, or 0. */
} running_function;

/*
 * A variable with one place for its whole scope has it before it is set too. An object that is
 * being made on this line may be partly set, but a pointer is not.
 */
static bool is_set(const running_function *running, Dwarf_Die *variable, const shape *layout)
{
	Dwarf_Attribute attribute;
	Dwarf_Block bytes;
	int line;
	if (dwarf_tag(variable) == DW_TAG_formal_parameter || !running->line ||
	    dwarf_formblock(dwarf_attr(variable, DW_AT_location, &attribute), &bytes) != 0 ||
	    dwarf_decl_line(variable, &line) != 0)
		return true;
	return (uint64_t)line + (layout->size_bytes <= WORD_BYTES) <= running->line;
}

static void walk_local(const running_function *running, Dwarf_Die *variable)
{
	types_state *types = running->types;
	heap_graph *graph = types->graph;
	location found;
	const char *name = dwarf_diename(variable);
	if (!name || !location_of(running->frame, variable, DW_AT_location, &found) ||
	    (found.address && image_module_at(types->image, found.address)))
		return;
	shape *layout = shape_of_variable(types, variable);
	uint64_t address = address_of(types, &found);
	if (layout && is_set(running, variable, layout) &&
	    walk_slots(&(typed_walk){ types, .only_checks = true }, layout->slots, address)) {
		g_autofree char *function = type_name_tidy(running->function);
		g_autofree char *step = g_strdup_printf(" %s().%s", function, name);
		typed_walk walk = { types,
				    search_extend(graph, running->holder, search_step(graph, step)),
				    .is_local = true };
		index_map_set(&types->stack_objects, stack_object_key(layout, address), 0);
		walk_slots(&walk, layout->slots, address);
	}
	types->value = NULL;
}

/* Inner scopes go first, since Rust leaves a copy of a value in the variable that it moves from. */
static void walk_scope(const running_function *running, Dwarf_Die *scope, unsigned depth)
{
	uint64_t pc = running->frame->pc - running->frame->module->bias;
	for (int is_variable = false; is_variable <= true && depth < DIE_DEPTH_LIMIT;
	     is_variable++) {
		Dwarf_Die child;
		for (bool more = die_first_child(scope, &child); more; more = die_next(&child)) {
			int tag = dwarf_tag(&child);
			if (is_variable &&
			    (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter))
				walk_local(running, &child);
			else if (!is_variable && tag == DW_TAG_lexical_block &&
				 dwarf_haspc(&child, pc) == 1)
				walk_scope(running, &child, depth + 1);
		}
	}
}

/* Outer functions go first: they own what they pass to the inner ones. */
static void walk_frame(types_state *types, location_context *frame, path_id holder)
{
	uint32_t line;
	const GArray *found = dwarf_index_scopes(types->dwarf, frame->pc, &line);
	if (!found)
		return;
	g_autoptr(GArray) chain = g_array_copy((GArray *)found);
	Dwarf_Die *functions = (Dwarf_Die *)chain->data;
	location base;
	if (location_of(frame, &functions[chain->len - 1], DW_AT_frame_base, &base))
		frame->frame_base = location_number(&base);
	for (size_t i = chain->len; i-- > 0;) {
		running_function running = {
			types, frame, holder,
			die_names_get(dwarf_index_names(types->dwarf), &functions[i])
				?: "{unnamed}",
			i ? die_number(&functions[i - 1], DW_AT_call_line, 0) : line
		};
		walk_scope(&running, &functions[i], 0);
		walk_claimed(types);
	}
}

static void search_stacks(types_state *types)
{
	index_map_clear(&types->stack_objects);
	g_autoptr(unwinder) tables = unwinder_new(types->image);
	const GArray *threads = types->image->threads;
	for (size_t i = 0; i < threads->len; i++) {
		const image_thread *thread = &g_array_index(threads, image_thread, i);
		g_autoptr(GArray) frames = unwinder_list_frames(tables, thread);
		path_id holder = search_bracketed(types->graph, "stack of ", thread->name);
		for (size_t k = frames->len; k-- > 0;)
			walk_frame(types, &g_array_index(frames, location_context, k), holder);
	}
}

void variables_search(types_state *types, root_group group)
{
	if (group == ROOTS_OF_STACKS)
		search_stacks(types);
	else
		search_statics(types, group == ROOTS_OF_THREADS);
	walk_claimed(types);
}
