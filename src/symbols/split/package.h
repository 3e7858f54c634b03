/*
 * Reads a .dwp file, the package into which dwp or llvm-dwp gathers a binary's .dwo files. libdw
 * reads them only from 0.191, and only under one name, so we take each unit out for it.
 */
#pragma once

#include "symbols/elf/elf_file.h"

typedef struct unit_package unit_package;

/*
 * Opens path under root, as file_open_regular() does. Returns NULL if there is no such file, and
 * also, with a warning, if it is not a package.
 */
unit_package *package_open(const char *named_by, const char *root, const char *path);
void package_free(unit_package *package);

/* Returns a .dwo file, in memory, of the unit with that id; or NULL if the package lacks it. */
elf_file *package_extract(const unit_package *package, uint64_t unit_id);
