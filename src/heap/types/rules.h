/*
 * What is known of the standard libraries' classes: rules_cxx.c has those of libstdc++ and libc++,
 * and rules_rust.c those of Rust. A class with no rule is read member by member.
 */
#pragma once

#include "heap/types/state.h"

/* A place in a type that is being turned into slots. It is passed down by value. */
typedef struct {
	types_state *types;
	shape *whole;
	GArray *slots;
	uint64_t offset;
	const char *steps; /* The fields that lead here, as ".config.name". */
	unsigned depth;
	unsigned *left_count; /* How many more members may be read. */
	GArray *neighbours;
	/* The rest is what the library's classes around this place say of it. */
	container owner;
	bool owns, owns_array;
	shape *node; /* A pointer here links nodes of this shape. */
	bool is_map_entry;
} layout_place;

/* Adds the slots of a type at a place. */
void layout_add(layout_place at, Dwarf_Die type);

/* Likewise for a value that a library's class holds, to which that class's rules do not apply. */
void layout_add_value(layout_place at, uint64_t offset, Dwarf_Die type);

/* Adds the members and bases of a class, whatever rule it has. */
void layout_add_members(layout_place at, Dwarf_Die *class);

/* Adds a slot, which is good until the next is added. */
slot *layout_add_slot(const layout_place *at, uint64_t offset, slot_visitor *visit, Dwarf_Die type);

/* Adds a tagged union with no alternatives yet, and returns their array. */
GArray *layout_add_tag(const layout_place *at, uint64_t offset, uint64_t size_bytes);

/* Adds an alternative, and returns the place at which its slots go. */
layout_place layout_add_alternative(layout_place at, GArray *alternatives, alternative choice);

static inline bool layout_find(const layout_place *at, Dwarf_Die *class, const char *name,
			       found_member *found)
{
	return die_find_member(at->types->dwarf, *class, name, found);
}

/* Returns the shape of a container's buffer, which is made on first use. */
static inline shape *buffer_shape(const typed_walk *walk, slot *field, arrangement order)
{
	return field->target =
		       field->target
			       ?: shape_new_buffer(walk->types, field->owner, field->die, order);
}

/* Returns false to have the class read member by member after all. class may be a declaration. */
typedef bool class_describer(layout_place at, Dwarf_Die *class);

typedef struct {
	/* The qualified name with no template arguments or inline namespaces. It may have a "*". */
	const char *pattern;
	class_describer *describe; /* Or NULL. */
	bool names_blocks;         /* It is a container, unless it is itself inside one. */
	type_sort sort;
} class_rule;

/* Each ends with a rule that has no pattern. */
extern const class_rule cxx_rules[], rust_rules[];

/* For a class that holds nothing, such as an iterator or a weak pointer. */
class_describer describe_nothing;

/* For a smart pointer. */
class_describer describe_owner;

/* Rust's fat pointers have no names to go by. Returns false if the class is none. */
class_describer describe_fat_pointer;

/* Visits the links of a container's nodes, and a pointer to its index. */
slot_visitor visit_link, visit_index;

/* Returns the size of a class that has no definition, or of an array of it; or 0 if not known. */
uint64_t size_of_undefined(types_state *types, Dwarf_Die type);

/* Tells whether a member of a container's node is the element. */
bool member_is_element(const char *name);
