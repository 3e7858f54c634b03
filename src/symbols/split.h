/*
 * Reads units built with -gsplit-dwarf, which leaves a skeleton unit in the binary and the rest in
 * a .dwo file. owner is always the file that holds the skeleton.
 */
#pragma once

#include "symbols/die.h"
#include "symbols/elf/elf_file.h"

/* Returns the name of a skeleton's .dwo file, or NULL if unit is not a skeleton. */
const char *split_file_name(Dwarf_Die *unit);

/* Returns the path of a file that holds the skeleton's unit, or NULL. The caller frees it. */
char *split_file_path(const elf_file *owner, Dwarf_Die *skeleton);

/* Returns the name under which --keep saves the .dwo file, beside its copy of owner. */
char *split_kept_name(Dwarf_Die *skeleton);

/* Sets unit to the full unit from the .dwo file. Returns false if that cannot be found. */
bool split_unit_open(const elf_file *owner, Dwarf_Die *skeleton, Dwarf_Die *unit);
