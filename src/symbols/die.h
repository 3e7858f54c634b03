/* What the readers of debugging information entries share. */
#pragma once

#include "symbols/ranges.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdbool.h>

/* Far above what compilers make. It keeps a damaged file from overflowing our stack. */
#define DIE_DEPTH_LIMIT 1000

static inline bool die_first_child(Dwarf_Die *parent, Dwarf_Die *child)
{
	return dwarf_child(parent, child) == 0;
}

static inline bool die_next(Dwarf_Die *die)
{
	return dwarf_siblingof(die, die) == 0;
}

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

/* Adds the entry's code, but not what lies below code_start. Returns whether there was any. */
static inline bool die_add_ranges(Dwarf_Die *die, uint64_t code_start, GArray *ranges, size_t value)
{
	size_t before = ranges->len;
	Dwarf_Addr base, start, end;
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (start >= code_start)
			ranges_add(ranges, start, end, value);
	return ranges->len > before;
}
