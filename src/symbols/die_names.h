/* Builds and caches the qualified names, such as shop::Cart::add, of one module's functions. */
#pragma once

#include "symbols/die.h"

typedef struct die_names die_names;

/* Borrows strings, in which the names are interned. */
die_names *die_names_new(GStringChunk *strings);
void die_names_free(die_names *names);

/*
 * Follows an inlined copy to its definition, and that to the declaration within its scope. Sets
 * *linkage_name, if that is NULL, to the first one on the way.
 */
Dwarf_Die die_declaration(Dwarf_Die die, const char **linkage_name);

/* Returns the namespace, class or function that a declaration stands in, or NULL. */
Dwarf_Die *die_names_scope(die_names *names, Dwarf_Die *die);

/* Returns the name of a function or a class, without template arguments; or NULL if it has none. */
const char *die_names_get(die_names *names, Dwarf_Die *function);
