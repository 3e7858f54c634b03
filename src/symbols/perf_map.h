/* The names that a JIT compiler wrote to /tmp/perf-PID.map, as "START SIZE NAME" lines. */
#pragma once

#include "symbols/symbols.h"

typedef struct perf_map perf_map;

/*
 * Returns the text of the process's map, or else of the copy that --keep saved. Returns NULL if
 * there is neither. A map whose owner or times do not fit the process is ignored, with a note.
 */
GBytes *perf_map_read(const code_map *code, const symbols_options *options);

/* Returns the path at which --keep saves the map. The caller frees it. */
char *perf_map_kept_path(const code_map *code);

/* Parses what perf_map_read() returns. With no file, the map is empty. */
perf_map *perf_map_load(const code_map *code, const symbols_options *options);
void perf_map_free(perf_map *map);

/* Returns a copy of the name of the code that was last put at address, or NULL. */
char *perf_map_find(const perf_map *map, uint64_t address);
