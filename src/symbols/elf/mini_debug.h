/*
 * Reads MiniDebugInfo, with which Fedora and RHEL keep the names of a stripped binary's unexported
 * functions. It is an ELF file with a symbol table, compressed with xz into .gnu_debugdata.
 */
#pragma once

#include "symbols/elf/elf_file.h"

/*
 * Returns the embedded file, which the caller ends with elf_end(). Returns NULL if the binary has
 * none, and also, with a warning, if it cannot be read.
 */
Elf *mini_debug_open(const elf_file *binary);
