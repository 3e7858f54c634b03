/* Lines as in /proc/PID/maps: a run's .maps file, and the mappings of MMAP_LIST. */
#pragma once

#include "base/cursor.h"
#include "run/code_map.h"

typedef struct {
	uint64_t start, end, file_offset;
	slice permissions, path;
} maps_line;

/* START-END. MMAP_LIST may put blanks around the dash, and an address in parentheses. */
bool maps_read_range(cursor *at, maps_line *line, GError **error);

/* All that follows the range. */
bool maps_read_details(cursor *at, maps_line *line, GError **error);

/* One word such as r-xp. */
bool maps_read_permissions(cursor *at, slice *permissions, GError **error);

/*
 * Parses a .maps file. Appends its lines to text, as the kernel would have spaced and ended them,
 * and a code_module for each executable mapping of a file to modules, unless that is NULL.
 */
bool maps_parse(cursor at, GString *text, GArray *modules, GError **error);

/* The same for the lines after the cursor's, which is left where an error is. */
bool maps_read_lines(cursor *at, GString *text, GArray *modules, GError **error);

/* An empty array of code_module that owns the modules' strings. */
GArray *maps_new_modules(void);
