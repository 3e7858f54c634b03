/* Looks addresses up in one module's DWARF. A compilation unit is parsed on its first use. */
#pragma once

#include "symbols/locate.h"

typedef struct debug_info debug_info;

/*
 * Borrows its arguments. If the DWARF is missing or damaged, lookups find nothing. The addresses
 * below are as the ELF file has them, without the load bias.
 */
debug_info *debug_info_new(const code_module *module, const module_files *files,
			   const symbols_options *options, GStringChunk *strings);
void debug_info_free(debug_info *debug);

/* Returns the interned name of the function that contains address, or NULL. */
const char *debug_info_function(debug_info *debug, uint64_t address);

/*
 * Appends a source_frame for each function that is inlined at address, innermost first, and then
 * one for the containing function, which is given name.
 */
void debug_info_frames(debug_info *debug, uint64_t address, const char *name, GArray *frames);

/*
 * Returns the Dwarf_Die of each function at address, as unit_functions_find() orders them, and sets
 * the line in the first, or 0. The array is good until the next lookup.
 */
const GArray *debug_info_scopes(debug_info *debug, uint64_t address, uint32_t *line);

/* Visits the root of every unit, those of split and shared files too. */
typedef void unit_visitor(Dwarf_Die *unit, void *data);
void debug_info_each_unit(debug_info *debug, unit_visitor *visit, void *data);

/* Tells whether there is DWARF, and no file that it refers to has been missed so far. */
bool debug_info_is_intact(const debug_info *debug);
