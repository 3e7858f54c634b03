/* Builds and caches the qualified names, such as shop::Cart::add, of one module's functions. */
#pragma once

#include "symbols/die.h"

typedef struct die_names die_names;

/* Borrows strings, in which the names are interned. */
die_names *die_names_new(GStringChunk *strings);
void die_names_free(die_names *names);

/* Returns the name of a subprogram or inlined subroutine DIE, or NULL if it has none. */
const char *die_names_get(die_names *names, Dwarf_Die *function);
