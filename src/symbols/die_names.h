/* The qualified names of the functions in one module's DWARF. */
#pragma once

#include "symbols/die.h"

typedef struct die_names die_names;

die_names *die_names_new(GStringChunk *strings);
void die_names_free(die_names *names);

/* The interned name of a subprogram or an inlined subroutine, or NULL. */
const char *die_names_get(die_names *names, Dwarf_Die *function);
