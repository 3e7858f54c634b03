/* Parses lines like those of /proc/PID/maps, in a run's .maps file or in a dump's MMAP_LIST. */
#pragma once

#include "base/cursor.h"
#include "run/parse/code_map.h"

typedef struct {
	uint64_t start, end, file_offset, inode;
	slice permissions, path;
} maps_line;

/* Reads START-END. MMAP_LIST may put blanks around the dash, and an address in parentheses. */
bool maps_read_range(cursor *at, maps_line *line, GError **error);

/* Reads the rest of a line after its range. The slices in line point into the cursor's text. */
bool maps_read_details(cursor *at, maps_line *line, GError **error);

/* Reads one word of permissions, such as r-xp. */
bool maps_read_permissions(cursor *at, slice *permissions, GError **error);

/*
 * Parses a .maps file. Appends its lines to text, as the kernel would have spaced and ended them,
 * and a code_module for each executable mapping of a file to modules, unless that is NULL.
 */
bool maps_parse(cursor at, GString *text, GArray *modules, GError **error);

/* Like maps_parse, for the one line that the cursor is at. */
bool maps_read_line(cursor *at, GString *text, GArray *modules, GError **error);

/* Returns an empty array of code_module, which will free the strings of its modules. */
GArray *maps_new_modules(void);
