/* Units built with -gsplit-dwarf: a skeleton in the binary, and the rest in a .dwo file. */
#pragma once

#include "symbols/die.h"
#include "symbols/elf_file.h"

/* NULL unless unit is a skeleton. */
const char *split_file_name(Dwarf_Die *unit);

/* The path of the skeleton's .dwo file, in which owner is the skeleton's file; or NULL. */
char *split_file_path(const elf_file *owner, Dwarf_Die *skeleton);

/* Where --keep puts it, beside the kept copy of owner. */
char *split_kept_name(Dwarf_Die *skeleton);

bool split_unit_open(const elf_file *owner, Dwarf_Die *skeleton, Dwarf_Die *unit);
