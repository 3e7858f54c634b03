/* One module's files, open, with indexes that are built as addresses call for them. */
#pragma once

#include "symbols/locate.h"

typedef struct module_reader module_reader;

/* Borrows all its arguments. Whatever it returns later is interned in strings. */
module_reader *module_reader_new(const code_map *code, const code_module *module,
				 const symbols_options *options, GStringChunk *strings);
void module_reader_free(module_reader *reader);

const module_files *module_reader_files(const module_reader *reader);

/* A return address as the ELF file has it; or its offset in the file, if that is all we know. */
uint64_t module_reader_offset(const module_reader *reader, uint64_t address);

/* The function that holds the call before a return address, or NULL. */
const char *module_reader_name(module_reader *reader, uint64_t address);

/*
 * Appends the source_frame of each function at that call, innermost first. The last is called
 * name, and is there even with no debug information.
 */
void module_reader_frames(module_reader *reader, uint64_t address, const char *name,
			  GArray *frames);
