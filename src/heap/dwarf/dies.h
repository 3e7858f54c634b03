/* Questions about the DIEs of types. A DIE whose addr is NULL stands for void, or for no answer. */
#pragma once

#include "heap/dwarf/index.h"

static inline bool die_is_class(Dwarf_Die *die)
{
	int tag = die->addr ? dwarf_tag(die) : 0;
	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

static inline bool die_is_pointer(Dwarf_Die *die)
{
	int tag = die->addr ? dwarf_tag(die) : 0;
	return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
	       tag == DW_TAG_rvalue_reference_type;
}

type_language die_language(Dwarf_Die *die);

/* Follows a reference of the DIE's, or of the declaration that it completes. */
bool die_follow(Dwarf_Die *die, unsigned name, Dwarf_Die *found);

/*
 * Returns the type of a variable, a member, a pointer or an array, without qualifiers. A typedef is
 * looked through too, unless it is all the name that a class has.
 */
Dwarf_Die die_type(Dwarf_Die *die);

/* Looks through that typedef, and finds a declared class's definition if index has one. */
Dwarf_Die die_resolve(dwarf_index *index, Dwarf_Die type);

/* Returns a type's size, or 0 if that is not known. index may be NULL. */
uint64_t die_size(dwarf_index *index, Dwarf_Die type);

/* Returns how many elements an array has in all its dimensions; 0 if that is not fixed. */
uint64_t die_element_count(Dwarf_Die *array);

/* Tells whether a child of a class is a member or a base at a fixed offset, and sets that. */
bool die_is_field(Dwarf_Die *child, uint64_t *offset);

/*
 * Tells whether it is a virtual base, and sets how far before a vtable's start its offset is kept.
 */
bool die_is_virtual_base(Dwarf_Die *child, uint64_t *distance);

typedef struct {
	Dwarf_Die type;
	uint64_t offset;
} found_member;

/* Finds a member by name: among a class's own, or else within its bases and members. */
bool die_find_member(dwarf_index *index, Dwarf_Die class, const char *name, found_member *found);

/* Returns the type that is a class's template argument at a position, counting those of packs. */
Dwarf_Die die_template_argument(Dwarf_Die *class, unsigned position);
