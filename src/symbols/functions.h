/* Where one unit's functions are, and what was inlined into those that are asked about. */
#pragma once

#include "symbols/die.h"

typedef struct unit_functions unit_functions;

/* Code that is said to lie below code_start was discarded by the linker. */
unit_functions *unit_functions_new(Dwarf_Die *unit, uint64_t code_start);
void unit_functions_free(unit_functions *functions);

/* Fills chain with the Dwarf_Die of each function at address, the containing one last. */
void unit_functions_find(unit_functions *functions, uint64_t address, GArray *chain);
