/* Finds ELF files by their build ids, whatever they are called. */
#pragma once

#include <glib.h>

/*
 * Returns the paths of the files in folder and below it that have this build id, those with DWARF
 * first; or NULL. Links to folders are not followed. Each folder is searched once, and the result
 * lives until the program ends.
 */
const GPtrArray *build_id_index_find(const char *folder, const char *build_id);
