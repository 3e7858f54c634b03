/*
 * Ties a split unit to the addresses that its skeleton has for it. Only libdw can do that, and only
 * with a file that it opens itself, by the name in the skeleton. So we give it a copy of the
 * skeleton that has the name of a file we have already opened.
 */
#pragma once

#include "symbols/die.h"
#include "symbols/elf/elf_file.h"

typedef struct skeleton_copy skeleton_copy;

/* Returns the id that a skeleton shares with its split unit, and with no other build of that. */
uint64_t skeleton_unit_id(Dwarf_Die *unit);

/*
 * Sets unit to the skeleton's split unit in dwo. unit lives as long as the result, which borrows
 * owner, the file that holds the skeleton. Returns NULL if dwo does not have that unit.
 */
skeleton_copy *skeleton_tie(const elf_file *owner, Dwarf_Die *skeleton, const elf_file *dwo,
			    Dwarf_Die *unit);
void skeleton_copy_free(skeleton_copy *copy);
