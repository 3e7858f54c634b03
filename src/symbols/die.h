/* Helpers for reading DWARF's debugging information entries (DIEs) through libdw. */
#pragma once

#include "symbols/ranges.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdbool.h>

/* How deeply DIEs may nest. It keeps a damaged file from overflowing our stack. */
#define DIE_DEPTH_LIMIT 1000

static inline bool die_first_child(Dwarf_Die *parent, Dwarf_Die *child)
{
	return dwarf_child(parent, child) == 0;
}

/* Moves die to its next sibling. Returns false if it has none. */
static inline bool die_next(Dwarf_Die *die)
{
	return dwarf_siblingof(die, die) == 0;
}

static inline bool die_unit_is_c(Dwarf_Die *unit)
{
	int language = dwarf_srclang(unit);
	return language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
	       language == DW_LANG_C11;
}

/* Returns the value of a string attribute, or NULL. */
static inline const char *die_string(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

static inline uint64_t die_number(Dwarf_Die *die, unsigned name, uint64_t if_absent)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;
	return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? value : if_absent;
}

/*
 * Adds the DIE's address ranges to ranges, each with value. Ranges below code_start are of code
 * that the linker discarded, and are left out. Returns whether it added any.
 */
static inline bool die_add_ranges(Dwarf_Die *die, uint64_t code_start, GArray *ranges, size_t value)
{
	size_t before = ranges->len;
	Dwarf_Addr base, start, end;
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (start >= code_start)
			ranges_add(ranges, start, end, value);
	return ranges->len > before;
}
