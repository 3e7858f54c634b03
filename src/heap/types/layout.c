/* Turns a type into its slots, with the rules for the classes that have one. */
#include "heap/types/rules.h"

enum {
	/* These keep a damaged file from making a type without end. */
	DEPTH_LIMIT = 100,
	MEMBER_LIMIT = 1 << 17,
	/* So many words of a union are given their field's name. */
	UNION_WORDS = 8,
	NEIGHBOUR_LIMIT = 32,
	TAG_LIMIT_BYTES = 16,
};

slot *layout_add_slot(const layout_place *at, uint64_t offset, slot_visitor *visit, Dwarf_Die type)
{
	slot made = { visit,
		      at->offset + offset,
		      search_step(at->types->graph, at->steps),
		      type,
		      at->owner,
		      at->owns,
		      .owns_array = at->owns_array };
	g_array_append_val(at->slots, made);
	return &g_array_index(at->slots, slot, at->slots->len - 1);
}

GArray *layout_add_tag(const layout_place *at, uint64_t offset, uint64_t size_bytes)
{
	slot *field = layout_add_slot(at, offset, visit_alternatives, (Dwarf_Die){ 0 });
	field->count = MIN(size_bytes, WORD_BYTES);
	return field->alternatives = types_new_list(at->types, sizeof(alternative));
}

layout_place layout_add_alternative(layout_place at, GArray *alternatives, alternative choice)
{
	at.slots = choice.slots = types_new_list(at.types, sizeof(slot));
	g_array_append_val(alternatives, choice);
	return at;
}

static layout_place outside_library(layout_place at)
{
	return (layout_place){ at.types,
			       at.whole,
			       at.slots,
			       at.offset,
			       at.steps,
			       at.depth,
			       .left_count = at.left_count };
}

void layout_add_value(layout_place at, uint64_t offset, Dwarf_Die type)
{
	layout_place value = outside_library(at);
	value.offset += offset;
	value.is_map_entry = at.is_map_entry;
	layout_add(value, type);
}

bool describe_nothing(layout_place at G_GNUC_UNUSED, Dwarf_Die *class G_GNUC_UNUSED)
{
	return true;
}

bool describe_owner(layout_place at, Dwarf_Die *class)
{
	Dwarf_Die pointee = die_template_argument(class, 0);
	at.owns = true;
	at.owns_array = pointee.addr && dwarf_tag(&pointee) == DW_TAG_array_type;
	layout_add_members(at, class);
	return true;
}

/* Returns the qualified name without template arguments and inline namespaces. */
static char *rule_name(types_state *types, Dwarf_Die *class)
{
	static const char *const namespaces[] = { "::__cxx11::", "::__1::", "::__Cr::" };
	GString *name = g_string_new(die_names_get(dwarf_index_names(types->dwarf), class));
	for (size_t i = 0; i < G_N_ELEMENTS(namespaces); i++)
		g_string_replace(name, namespaces[i], "::", 1);
	return g_string_free(name, FALSE);
}

/* The members of these are no part of a path. */
static bool is_of_library(const char *name)
{
	static const char *const prefixes[] = { "std::",       "__gnu_cxx::", "core::", "alloc::",
						"hashbrown::", "tokio::",     "boost::" };
	for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
		if (g_str_has_prefix(name, prefixes[i]))
			return true;
	return false;
}

static bool is_integer(Dwarf_Die *type)
{
	uint64_t encoding = type->addr ? die_number(type, DW_AT_encoding, 0) : 0;
	return (encoding == DW_ATE_signed || encoding == DW_ATE_unsigned) &&
	       die_number(type, DW_AT_byte_size, 0) <= WORD_BYTES;
}

static GArray *find_neighbours(const layout_place *at, Dwarf_Die *class)
{
	GArray *found = NULL;
	Dwarf_Die child;
	uint64_t offset;
	for (bool more = die_first_child(class, &child); more; more = die_next(&child)) {
		Dwarf_Die type =
			die_is_field(&child, &offset) ? die_type(&child) : (Dwarf_Die){ 0 };
		if (!is_integer(&type) || (found && found->len == NEIGHBOUR_LIMIT))
			continue;
		found = found ?: types_new_list(at->types, sizeof(neighbour));
		neighbour number = { at->offset + offset, die_number(&type, DW_AT_byte_size, 0) };
		g_array_append_val(found, number);
	}
	return found;
}

/* A Rust enum, or the state of an async function. Each variant is a member of the enum's size. */
static void add_variants(layout_place at, Dwarf_Die *part)
{
	Dwarf_Die tag, variant, member;
	uint64_t offset;
	GArray *alternatives = NULL;
	if (die_follow(part, DW_AT_discr, &tag) && die_is_field(&tag, &offset))
		alternatives =
			layout_add_tag(&at, offset, die_size(at.types->dwarf, die_type(&tag)));
	for (bool more = die_first_child(part, &variant); more; more = die_next(&variant)) {
		if (dwarf_tag(&variant) != DW_TAG_variant || !die_first_child(&variant, &member) ||
		    !die_is_field(&member, &offset))
			continue;
		alternative choice = { die_number(&variant, DW_AT_discr_value, UINT64_MAX),
				       .is_default = !dwarf_hasattr(&variant, DW_AT_discr_value) };
		layout_place inner =
			alternatives ? layout_add_alternative(at, alternatives, choice) : at;
		inner.offset += offset;
		layout_add(inner, die_type(&member));
	}
}

/* Rust names the fields of a tuple __0 and so on, and an awaited future __awaitee. */
static bool is_shown(const layout_place *at, const char *class_name, const char *member)
{
	if (!member || g_str_has_prefix(member, "__"))
		return false;
	return g_str_equal(class_name, "std::pair") ? !at->is_map_entry
						    : !is_of_library(class_name);
}

static void add_member(layout_place at, const char *class_name, Dwarf_Die *member)
{
	const char *name = dwarf_diename(member);
	if (name && g_str_has_prefix(name, "_vptr")) {
		at.whole->has_vtable |= !at.offset;
		at.whole->is_polymorphic |= !at.offset && !*at.steps && !at.whole->owner.die.addr;
		return;
	}
	bool is_element = at.node == at.whole && name && member_is_element(name);
	g_autofree char *steps = is_element ? g_strconcat(at.steps, ITEM_STEP, NULL)
				 : is_shown(&at, class_name, name)
					 ? g_strconcat(at.steps, ".", name, NULL)
					 : NULL;
	at.steps = steps ?: at.steps;
	at.is_map_entry = is_element ? strstr(dwarf_diename(&at.owner.die) ?: "", "map<") != NULL
				     : at.is_map_entry && !g_str_equal(class_name, "std::pair");
	if (is_element)
		layout_add_value(at, 0, die_type(member));
	else
		layout_add(at, die_type(member));
}

static void add_members(layout_place at, Dwarf_Die *class, const char *class_name)
{
	Dwarf_Die child;
	for (bool more = die_first_child(class, &child); more; more = die_next(&child)) {
		layout_place inner = at;
		uint64_t offset;
		if (dwarf_tag(&child) == DW_TAG_variant_part) {
			add_variants(inner, &child);
		} else if (die_is_virtual_base(&child, &offset)) {
			layout_add_slot(&inner, 0, visit_virtual_base, die_type(&child))->count =
				offset;
		} else if (die_is_field(&child, &offset)) {
			inner.offset += offset;
			add_member(inner, class_name, &child);
		}
	}
}

void layout_add_members(layout_place at, Dwarf_Die *class)
{
	g_autofree char *name = rule_name(at.types, class);
	add_members(at, class, name);
}

static bool has_one_field(Dwarf_Die *class)
{
	unsigned count = 0;
	Dwarf_Die child;
	uint64_t offset;
	for (bool more = die_first_child(class, &child); more; more = die_next(&child))
		count += die_is_field(&child, &offset);
	return count == 1;
}

static const class_rule *find_rule(Dwarf_Die *class, const char *name)
{
	const class_rule *rule = die_language(class) == LANGUAGE_RUST ? rust_rules : cxx_rules;
	while (rule->pattern && !g_pattern_match_simple(rule->pattern, name))
		rule++;
	return rule;
}

static void add_class(layout_place at, Dwarf_Die *class)
{
	g_autofree char *name = rule_name(at.types, class);
	if (die_language(class) == LANGUAGE_RUST && describe_fat_pointer(at, class))
		return;
	if (is_of_library(name)) {
		const class_rule *rule = find_rule(class, name);
		if (rule->names_blocks && !at.owner.die.addr)
			at.owner = (container){ *class, rule->sort };
		at.neighbours = NULL;
		if (rule->describe && rule->describe(at, class))
			return;
	} else if (dwarf_diename(class) || !at.node) {
		at = outside_library(at);
		at.neighbours = find_neighbours(&at, class);
	}
	if (dwarf_tag(class) != DW_TAG_union_type || has_one_field(class)) {
		add_members(at, class, name);
		return;
	}
	uint64_t count = MIN(die_size(at.types->dwarf, *class) / WORD_BYTES, UNION_WORDS);
	for (uint64_t i = 0; i < count; i++)
		layout_add_slot(&at, i * WORD_BYTES, visit_untyped, (Dwarf_Die){ 0 });
}

static void add_pointer(layout_place at, Dwarf_Die *pointer)
{
	Dwarf_Die pointee = die_type(pointer);
	if (pointee.addr && dwarf_tag(&pointee) == DW_TAG_subroutine_type)
		return;
	if (at.node) {
		bool is_index = die_is_pointer(&pointee);
		layout_add_slot(&at, 0, is_index ? visit_index : visit_link, pointee)->target =
			at.node;
		return;
	}
	/* The links of a list or a tree are its inner nodes, which a path leaves out. */
	const char *name = pointee.addr ? dwarf_diename(&pointee) : NULL;
	if (name && g_strcmp0(name, dwarf_diename(&at.whole->die)) == 0)
		at.steps = "";
	at.owns |= g_str_has_prefix(dwarf_diename(pointer) ?: "", "alloc::boxed::Box<");
	layout_add_slot(&at, 0, visit_pointer, pointee)->neighbours = at.neighbours;
}

static void add_array(layout_place at, Dwarf_Die *array)
{
	uint64_t count = die_element_count(array);
	shape *element = shape_of(at.types, die_type(array));
	/* Padding may follow an array that is declared with one element. */
	if (count <= 1 && at.offset && die_language(array) != LANGUAGE_RUST &&
	    at.offset + count * element->size_bytes + WORD_BYTES > at.whole->size_bytes)
		at.whole->has_tail = true;
	if (!count || !element->size_bytes || !shape_slots(at.types, element)->len)
		return;
	at.whole->has_vtable |= !at.offset && element->has_vtable;
	slot *field = layout_add_slot(&at, 0, visit_array, element->die);
	field->target = element;
	field->count = MIN(count, at.whole->size_bytes / element->size_bytes);
}

void layout_add(layout_place at, Dwarf_Die type)
{
	if (at.depth++ == DEPTH_LIMIT || !*at.left_count)
		return;
	--*at.left_count;
	type = die_resolve(at.types->dwarf, type);
	if (die_is_pointer(&type))
		add_pointer(at, &type);
	else if (die_is_class(&type))
		add_class(at, &type);
	else if (type.addr && dwarf_tag(&type) == DW_TAG_array_type)
		add_array(at, &type);
}

GArray *shape_find_slots(types_state *types, shape *layout)
{
	layout->slots = types_new_list(types, sizeof(slot));
	layout_place at = { types,
			    layout,
			    layout->slots,
			    .steps = "",
			    .left_count = &(unsigned){ MEMBER_LIMIT },
			    .owner = layout->owner };
	at.node = layout->owner.sort == TYPE_OF_NODES ? layout : NULL;
	if (layout->die.addr) {
		layout_add(at, layout->die);
		/*
		 * The compiler leaves out the classes that no variable has, and most tags are this
		 * small.
		 */
		layout->has_lookalike =
			(!layout->slots->len && layout->size_bytes <= TAG_LIMIT_BYTES) ||
			dwarf_index_has_lookalike(types->dwarf, &layout->die, layout->size_bytes);
	}
	return layout->slots;
}
