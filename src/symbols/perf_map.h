/* The names that a JIT compiler wrote to /tmp/perf-PID.map, as "START SIZE NAME" lines. */
#pragma once

#include "symbols/symbols.h"

typedef struct perf_map perf_map;

/* The file's text; NULL if there is none, or if it is not the recorded process's. */
GBytes *perf_map_read(const code_map *code, const symbols_options *options);

/* Where --keep saves it. */
char *perf_map_kept_path(const code_map *code);

/* Empty where perf_map_read() gives NULL. */
perf_map *perf_map_load(const code_map *code, const symbols_options *options);
void perf_map_free(perf_map *map);

/* The name of the last code that was put at address, or NULL. */
char *perf_map_find(const perf_map *map, uint64_t address);
