/* Names the code of a Go program by the runtime's own tables, which stripping leaves in place. */
#pragma once

#include "run/parse/code_map.h"
#include "symbols/elf/elf_file.h"

typedef struct go_table go_table;

/*
 * Returns NULL unless the file, which may be NULL, has tables that can be read. Free it with
 * g_free.
 */
go_table *go_table_new(const elf_file *file);

/*
 * Appends a source_frame for each function at an instruction, innermost first, with its strings
 * interned. Returns false if that is not Go's code.
 */
bool go_table_frames(go_table *table, uint64_t address, GStringChunk *strings, GArray *frames);
