/* An index from addresses to the functions and variables of a module's ELF symbol tables. */
#pragma once

#include "symbols/elf/elf_file.h"

typedef struct symbol_table symbol_table;

/*
 * Reads .symtab and .dynsym of both files, which it borrows. Either may be NULL. If neither has a
 * .symtab, it reads the one in the binary's .gnu_debugdata.
 */
symbol_table *symbol_table_new(const elf_file *binary, const elf_file *debug);
void symbol_table_free(symbol_table *table);

/*
 * Returns the linkage name of the function or variable that holds address, or NULL. Among aliases
 * it prefers exported names, then fewer leading underscores, then the shortest.
 */
const char *symbol_table_find(const symbol_table *table, uint64_t address);
