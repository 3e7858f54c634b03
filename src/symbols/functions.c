#include "symbols/functions.h"

#define NO_CALLER SIZE_MAX

typedef struct {
	Dwarf_Die die;
	size_t caller; /* The call that this one was inlined into. */
} inlined_call;

typedef struct {
	Dwarf_Die die;
	GArray *calls;  /* Callers first; NULL until an address falls in the function. */
	GArray *ranges; /* Their values index calls. */
} function;

struct unit_functions {
	Dwarf_Die unit;
	uint64_t code_start;
	GArray *functions;
	GArray *ranges; /* Their values index functions. */
	bool has_nested;
};

static void function_clear(void *pointer)
{
	function *entry = pointer;
	g_clear_pointer(&entry->calls, g_array_unref);
	g_clear_pointer(&entry->ranges, g_array_unref);
}

static void add_functions(unit_functions *all, Dwarf_Die *parent, int depth)
{
	Dwarf_Die die;
	for (bool more = die_first_child(parent, &die); more; more = die_next(&die)) {
		int tag = dwarf_tag(&die);
		function entry = { .die = die };
		if (tag == DW_TAG_subprogram &&
		    die_add_ranges(&die, all->code_start, all->ranges, all->functions->len))
			g_array_append_val(all->functions, entry);
		if (depth < DIE_DEPTH_LIMIT &&
		    (all->has_nested || tag == DW_TAG_namespace || tag == DW_TAG_module))
			add_functions(all, &die, depth + 1);
	}
}

static void index_functions(unit_functions *all)
{
	g_array_set_size(all->functions, 0);
	g_array_set_size(all->ranges, 0);
	add_functions(all, &all->unit, 0);
	ranges_sort(all->ranges);
}

unit_functions *unit_functions_new(Dwarf_Die *unit, uint64_t code_start)
{
	unit_functions *all = g_new(unit_functions, 1);
	*all = (unit_functions){
		.unit = *unit,
		.code_start = code_start,
		.functions = g_array_new(FALSE, FALSE, sizeof(function)),
		.ranges = ranges_new(),
	};
	g_array_set_clear_func(all->functions, function_clear);
	index_functions(all);
	return all;
}

void unit_functions_free(unit_functions *functions)
{
	if (!functions)
		return;
	g_array_unref(functions->functions);
	g_array_unref(functions->ranges);
	g_free(functions);
}

static void add_calls(function *owner, Dwarf_Die *parent, size_t caller, int depth)
{
	if (depth >= DIE_DEPTH_LIMIT)
		return;
	Dwarf_Die die;
	for (bool more = die_first_child(parent, &die); more; more = die_next(&die)) {
		int tag = dwarf_tag(&die);
		if (tag == DW_TAG_inlined_subroutine) {
			inlined_call call = { .die = die, .caller = caller };
			size_t index = owner->calls->len;
			g_array_append_val(owner->calls, call);
			die_add_ranges(&die, 0, owner->ranges, index);
			add_calls(owner, &die, index, depth + 1);
		} else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
			   tag == DW_TAG_catch_block) {
			add_calls(owner, &die, caller, depth + 1);
		}
	}
}

static function *find_function(unit_functions *all, uint64_t address)
{
	const indexed_range *range = ranges_find(all->ranges, address);
	/* Most entries lie within types and functions, and few of those are functions with code. */
	if (!range && !all->has_nested) {
		all->has_nested = true;
		index_functions(all);
		range = ranges_find(all->ranges, address);
	}
	return range ? &g_array_index(all->functions, function, range->value) : NULL;
}

void unit_functions_find(unit_functions *functions, uint64_t address, GArray *chain)
{
	function *owner = find_function(functions, address);
	if (!owner)
		return;
	if (!owner->calls) {
		owner->calls = g_array_new(FALSE, FALSE, sizeof(inlined_call));
		owner->ranges = ranges_new();
		add_calls(owner, &owner->die, NO_CALLER, 0);
		ranges_sort(owner->ranges);
	}

	const indexed_range *innermost = ranges_find_highest(owner->ranges, address);
	for (size_t index = innermost ? innermost->value : NO_CALLER; index != NO_CALLER;) {
		const inlined_call *call = &g_array_index(owner->calls, inlined_call, index);
		g_array_append_val(chain, call->die);
		index = call->caller;
	}
	g_array_append_val(chain, owner->die);
}
