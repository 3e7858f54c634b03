/* One module's DWARF. A unit is read when an address first falls in it. */
#pragma once

#include "symbols/elf_file.h"
#include "symbols/symbols.h"

typedef struct debug_info debug_info;

/* Borrows its arguments. With a NULL or damaged file it knows nothing. Addresses are the file's. */
debug_info *debug_info_new(elf_file *file, const symbols_options *options, GStringChunk *strings);
void debug_info_free(debug_info *debug);

/* The function that contains address, or NULL. */
const char *debug_info_function(debug_info *debug, uint64_t address);

/* Appends a source_frame for each inlined function, innermost first, and one called name. */
void debug_info_frames(debug_info *debug, uint64_t address, const char *name, GArray *frames);
