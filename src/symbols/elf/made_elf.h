/* An ELF file that is put together in memory, so that libdw can read sections of our making. */
#pragma once

#include "symbols/elf/elf_file.h"

typedef struct made_elf made_elf;

/* Returns NULL if the process has no descriptor to spare. */
made_elf *made_elf_new(void);
void made_elf_free(made_elf *made);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(made_elf, made_elf_free)

/* Adds a section, unless it is empty. Its bytes are borrowed. */
void made_elf_add(made_elf *made, const char *name, byte_span bytes);

/* Each of these completes the file, so call only one, once. They return NULL on failure. */

/* Opens the DWARF without copying any section. It lives as long as made. */
Dwarf *made_elf_open_dwarf(made_elf *made);

/* Writes the sections to a file that has no name, and opens that. */
elf_file *made_elf_write(made_elf *made);
