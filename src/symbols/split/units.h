/*
 * Finds the units of a module built with -gsplit-dwarf, which leaves a skeleton unit in the binary
 * and the rest in a .dwo file, or in a .dwp package of those.
 */
#pragma once

#include "symbols/die.h"
#include "symbols/locate.h"

typedef struct split_units split_units;

/* Borrows its arguments, and opens nothing yet. */
split_units *split_units_new(const code_module *module, const module_files *files,
			     const symbols_options *options);
void split_units_free(split_units *units);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(split_units, split_units_free)

/* Returns the name of a skeleton's .dwo file, or NULL if unit is not a skeleton. */
const char *split_file_name(Dwarf_Die *unit);

/* Returns the name under which --keep saves the .dwo file, beside its copy of the skeleton. */
char *split_kept_name(Dwarf_Die *skeleton);

/*
 * Sets unit to the skeleton's full unit, which lives as long as units. Returns the .dwo file that
 * has it, for the caller to free, or NULL if no file has that build of the unit.
 */
elf_file *split_units_open(split_units *units, Dwarf_Die *skeleton, Dwarf_Die *unit);

/* Ends the life of every unit that has been opened, and frees its memory. */
void split_units_close_all(split_units *units);
