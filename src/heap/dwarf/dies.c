#include "heap/dwarf/dies.h"

enum {
	/* These keep a damaged file from leading in circles. */
	REFERENCE_LIMIT = 64,
	MEMBER_DEPTH_LIMIT = 10,
	SEARCHED_MEMBERS = 1000,
};

/* The units that dwz makes have no language. Most such packages that have classes are in C++. */
type_language die_language(Dwarf_Die *die)
{
	Dwarf_Die unit;
	if (!dwarf_diecu(die, &unit, NULL, NULL))
		return LANGUAGE_CXX;
	if (die_unit_is_c(&unit))
		return LANGUAGE_C;
	return dwarf_srclang(&unit) == DW_LANG_Rust ? LANGUAGE_RUST : LANGUAGE_CXX;
}

bool die_follow(Dwarf_Die *die, unsigned name, Dwarf_Die *found)
{
	Dwarf_Attribute attribute;
	return die->addr && dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), found);
}

static bool is_alias(Dwarf_Die *type)
{
	int tag = dwarf_tag(type);
	return tag == DW_TAG_typedef || tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
	       tag == DW_TAG_restrict_type || tag == DW_TAG_atomic_type;
}

static Dwarf_Die peel(Dwarf_Die type, bool keeps_name)
{
	Dwarf_Die named = { 0 };
	for (size_t i = 0; type.addr && i < REFERENCE_LIMIT; i++) {
		if (dwarf_hasattr(&type, DW_AT_signature) &&
		    die_follow(&type, DW_AT_signature, &type))
			continue;
		if (!is_alias(&type))
			return keeps_name && named.addr && die_is_class(&type) &&
					       !dwarf_diename(&type)
				       ? named
				       : type;
		if (dwarf_tag(&type) == DW_TAG_typedef)
			named = type;
		if (!die_follow(&type, DW_AT_type, &type))
			break;
	}
	return (Dwarf_Die){ 0 };
}

Dwarf_Die die_type(Dwarf_Die *die)
{
	Dwarf_Die type;
	return die_follow(die, DW_AT_type, &type) ? peel(type, true) : (Dwarf_Die){ 0 };
}

Dwarf_Die die_resolve(dwarf_index *index, Dwarf_Die type)
{
	type = peel(type, false);
	if (index && die_is_class(&type))
		dwarf_index_define(index, &type);
	return type;
}

uint64_t die_element_count(Dwarf_Die *array)
{
	uint64_t count = 1;
	Dwarf_Die range;
	for (bool more = die_first_child(array, &range); more; more = die_next(&range))
		if (dwarf_tag(&range) == DW_TAG_subrange_type)
			count *= die_number(&range, DW_AT_count,
					    die_number(&range, DW_AT_upper_bound, UINT64_MAX) + 1);
	return count;
}

uint64_t die_size(dwarf_index *index, Dwarf_Die type)
{
	uint64_t count = 1;
	type = die_resolve(index, type);
	for (size_t i = 0;
	     type.addr && dwarf_tag(&type) == DW_TAG_array_type && i < REFERENCE_LIMIT; i++) {
		count *= die_element_count(&type);
		type = die_resolve(index, die_type(&type));
	}
	if (!type.addr)
		return 0;
	return count *
	       die_number(&type, DW_AT_byte_size, die_is_pointer(&type) ? sizeof(uint64_t) : 0);
}

/* A virtual base's offset is an expression, and a bit field holds no pointer. */
bool die_is_field(Dwarf_Die *child, uint64_t *offset)
{
	int tag = dwarf_tag(child);
	if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
	    dwarf_hasattr(child, DW_AT_declaration) || die_number(child, DW_AT_bit_size, 0))
		return false;
	Dwarf_Attribute attribute;
	Dwarf_Op *operations;
	size_t count;
	*offset = 0;
	if (!dwarf_attr(child, DW_AT_data_member_location, &attribute) ||
	    dwarf_formudata(&attribute, offset) == 0)
		return true;
	if (dwarf_getlocation(&attribute, &operations, &count) != 0 || count != 1 ||
	    operations[0].atom != DW_OP_plus_uconst)
		return false;
	*offset = operations[0].number;
	return true;
}

/* The expression reads the vtable's address, goes back by a constant, and adds what is there. */
bool die_is_virtual_base(Dwarf_Die *child, uint64_t *distance)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *steps;
	size_t count;
	if (dwarf_tag(child) != DW_TAG_inheritance ||
	    dwarf_getlocation(dwarf_attr(child, DW_AT_data_member_location, &attribute), &steps,
			      &count) != 0 ||
	    count != 6 || steps[3].atom != DW_OP_minus)
		return false;
	*distance = steps[2].atom >= DW_OP_lit0 ? (uint64_t)steps[2].atom - DW_OP_lit0
						: steps[2].number;
	return true;
}

static bool find_member(dwarf_index *index, Dwarf_Die class, const char *name, found_member *found,
			unsigned depth, unsigned *left_count)
{
	class = die_resolve(index, class);
	for (int is_inner = false; die_is_class(&class) && is_inner <= (depth < MEMBER_DEPTH_LIMIT);
	     is_inner++) {
		Dwarf_Die child;
		for (bool more = die_first_child(&class, &child); more && *left_count;
		     more = die_next(&child)) {
			uint64_t offset;
			if (!die_is_field(&child, &offset))
				continue;
			--*left_count;
			if (!is_inner && g_strcmp0(dwarf_diename(&child), name) == 0) {
				*found = (found_member){ die_type(&child), offset };
				return true;
			}
			if (is_inner && find_member(index, die_type(&child), name, found, depth + 1,
						    left_count)) {
				found->offset += offset;
				return true;
			}
		}
	}
	return false;
}

bool die_find_member(dwarf_index *index, Dwarf_Die class, const char *name, found_member *found)
{
	return find_member(index, class, name, found, 0, &(unsigned){ SEARCHED_MEMBERS });
}

static bool find_argument(Dwarf_Die *parent, unsigned *position, Dwarf_Die *found, bool is_pack)
{
	Dwarf_Die child;
	for (bool more = die_first_child(parent, &child); more; more = die_next(&child)) {
		int tag = dwarf_tag(&child);
		if (tag == DW_TAG_template_type_parameter && (*position)-- == 0) {
			*found = die_type(&child);
			return true;
		}
		if (tag == DW_TAG_GNU_template_parameter_pack && !is_pack &&
		    find_argument(&child, position, found, true))
			return true;
	}
	return false;
}

Dwarf_Die die_template_argument(Dwarf_Die *class, unsigned position)
{
	Dwarf_Die found = { 0 };
	find_argument(class, &position, &found, false);
	return found;
}
