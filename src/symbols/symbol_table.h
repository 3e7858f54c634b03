/* The functions of a module's ELF symbol tables, sorted once. */
#pragma once

#include "symbols/elf_file.h"

typedef struct symbol_table symbol_table;

/* Reads .symtab and .dynsym of both files, which it borrows. Either may be NULL. */
symbol_table *symbol_table_new(const elf_file *binary, const elf_file *debug);
void symbol_table_free(symbol_table *table);

/* The linkage name of the function that holds address, the most public of its aliases; or NULL. */
const char *symbol_table_find(const symbol_table *table, uint64_t address);
