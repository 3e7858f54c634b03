/*
 * Reads a compilation unit's DWARF line table. libdw's reader is not used, because it merges all
 * sequences by address, and so mixes the lines of code that the linker discarded, which starts at
 * address 0, with those of real code.
 */
#pragma once

#include "symbols/elf/elf_file.h"

#include <stdint.h>

/* What a module's tables have in common. */
typedef struct {
	byte_span lines, line_strings, strings; /* .debug_line, .debug_line_str and .debug_str */
	uint64_t code_start;                    /* Code that is said to lie lower was discarded. */
} line_sections;

typedef struct line_table line_table;

/*
 * Reads the table at offset in .debug_line, borrowing all arguments. folder is the unit's
 * compilation folder, or NULL. A damaged table yields the rows before the damage.
 */
line_table *line_table_new(const line_sections *sections, uint64_t offset, const char *folder,
			   GStringChunk *strings);
void line_table_free(line_table *table);

/* Finds the file number and line of an address. Returns false if no row covers it. */
bool line_table_find(const line_table *table, uint64_t address, uint64_t *file, uint32_t *line);

/*
 * Returns the interned path of a file number, with "." and ".." removed where that is possible.
 * Returns NULL for an unknown number.
 */
const char *line_table_path(line_table *table, uint64_t file);
