/* Makes and names the shapes of objects and of buffers. */
#include "heap/types/rules.h"

enum {
	SHAPE_LIMIT = (1 << 22) - 1,
	PREFIX_DEPTH_LIMIT = 32
};

GArray *types_new_list(types_state *types, size_t item_bytes)
{
	GArray *list = g_array_new(FALSE, FALSE, item_bytes);
	g_ptr_array_add(types->lists, list);
	return list;
}

/* Past the limit a shape has the number of none, so no block gets it. */
shape *shape_new(types_state *types, Dwarf_Die type)
{
	shape *made = g_new(shape, 1);
	*made = (shape){ types->shapes->len < SHAPE_LIMIT ? types->shapes->len : 0, type,
			 .size_bytes = !type.addr ? 0 : die_size(types->dwarf, type) ?: size_of_undefined(types, type) };
	g_ptr_array_add(types->shapes, made);
	return made;
}

shape *shape_of(types_state *types, Dwarf_Die type)
{
	uint32_t number = index_map_get(&types->shape_numbers, (uintptr_t)type.addr);
	if (number != INDEX_NONE)
		return types->shapes->pdata[number];
	Dwarf_Die defined = type;
	bool is_declared = die_is_class(&type) && dwarf_index_define(types->dwarf, &defined) &&
			   defined.addr != type.addr;
	shape *found = is_declared ? shape_of(types, defined) : shape_new(types, type);
	if (found->number)
		index_map_set(&types->shape_numbers, (uintptr_t)type.addr, found->number);
	return found;
}

shape *shape_new_buffer(types_state *types, container owner, Dwarf_Die element, arrangement order)
{
	shape *made = shape_new(types, element);
	made->owner = owner;
	made->order = order;
	made->element = shape_of(types, element);
	made->is_part = order == ARRANGED_OPAQUE;
	return made;
}

shape *shape_array(types_state *types, shape *element)
{
	if (!element->array)
		element->array =
			shape_new_buffer(types, (container){ 0 }, element->die, ARRANGED_IN_ROW);
	return element->array;
}

type_id shape_name(types_state *types, shape *layout)
{
	if (layout->name)
		return layout->name;
	bool has_owner = layout->owner.die.addr;
	Dwarf_Die *named = has_owner ? &layout->owner.die : &layout->die;
	g_autofree char *name = type_name_of(types, *named);
	g_autofree char *whole = g_strconcat(name, !has_owner && layout->order ? "[]" : "", NULL);
	type_traits traits = { named->addr ? die_language(named) : LANGUAGE_UNKNOWN,
			       g_str_equal(whole, "char[]") ? TYPE_OF_STRING : layout->owner.sort };
	return layout->name = graph_type(types->graph, whole, traits);
}

/* Empty bases share the offset 0 with the first member, so the largest there is the one. */
static Dwarf_Die first_part(types_state *types, Dwarf_Die type)
{
	type = die_resolve(types->dwarf, type);
	if (type.addr && dwarf_tag(&type) == DW_TAG_array_type)
		return die_type(&type);
	Dwarf_Die child, found = { 0 };
	uint64_t offset;
	for (bool more = die_is_class(&type) && die_first_child(&type, &child); more;
	     more = die_next(&child))
		if (die_is_field(&child, &offset) && !offset &&
		    die_size(types->dwarf, die_type(&child)) >= die_size(types->dwarf, found))
			found = die_type(&child);
	return found;
}

bool shape_begins_with(types_state *types, shape *outer, shape *inner)
{
	Dwarf_Die part = outer->die;
	type_id wanted = shape_name(types, inner->element ?: inner);
	for (size_t i = 0; part.addr && i < PREFIX_DEPTH_LIMIT; i++, part = first_part(types, part))
		if (shape_name(types, shape_of(types, part)) == wanted)
			return true;
	return false;
}
