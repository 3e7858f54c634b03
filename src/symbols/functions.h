/* An index from addresses to the functions of one compilation unit, inlined ones included. */
#pragma once

#include "symbols/die.h"

typedef struct unit_functions unit_functions;

/* Indexes a unit. Code below code_start was discarded by the linker, and is left out. */
unit_functions *unit_functions_new(Dwarf_Die *unit, uint64_t code_start);
void unit_functions_free(unit_functions *functions);

/*
 * Fills chain with the Dwarf_Die of each function at address: inlined ones innermost first, and
 * then the function that contains them.
 */
void unit_functions_find(unit_functions *functions, uint64_t address, GArray *chain);
