/*
 * A unit's files and lines. libdw merges all of a table's sequences by address, and so mixes the
 * lines of code that the linker discarded, which starts at 0, with those of real code.
 */
#pragma once

#include "symbols/elf_file.h"

#include <stdint.h>

typedef struct {
	const uint8_t *at, *end;
} byte_span;

/* What a module's tables have in common. */
typedef struct {
	byte_span lines, line_strings, strings; /* .debug_line, .debug_line_str and .debug_str */
	uint64_t code_start;                    /* Code that is said to lie lower was discarded. */
} line_sections;

typedef struct line_table line_table;

/* Borrows all its arguments; folder is the unit's, or NULL. A damaged table comes out short. */
line_table *line_table_new(const line_sections *sections, uint64_t offset, const char *folder,
			   GStringChunk *strings);
void line_table_free(line_table *table);

bool line_table_find(const line_table *table, uint64_t address, uint64_t *file, uint32_t *line);

/* The path of a file number, interned and without "." and ".." where it can be; or NULL. */
const char *line_table_path(line_table *table, uint64_t file);
