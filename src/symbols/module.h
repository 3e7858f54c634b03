/* Looks return addresses up in one module. Its indexes are built on first use. */
#pragma once

#include "symbols/locate.h"

typedef struct module_reader module_reader;

/* Locates the module's files, borrowing all arguments. Names are interned in strings. */
module_reader *module_reader_new(const code_map *code, const code_module *module,
				 const symbols_options *options, GStringChunk *strings);
void module_reader_free(module_reader *reader);

const module_files *module_reader_files(const module_reader *reader);

/*
 * Converts an address in the process to the ELF file's own address. If the load bias is unknown, it
 * returns the offset in the file instead.
 */
uint64_t module_reader_offset(const module_reader *reader, uint64_t address);

/* Returns the name of the function that made the call which returns to address, or NULL. */
const char *module_reader_name(module_reader *reader, uint64_t address);

/*
 * Appends a source_frame for each function at that call, innermost first. The last is the
 * containing function, which is given name; it is appended even without debug information.
 * Returns true if no other debug file could say more.
 */
bool module_reader_frames(module_reader *reader, uint64_t address, const char *name,
			  GArray *frames);
