/* The names that a JIT compiler wrote to /tmp/perf-PID.map, as "START SIZE NAME" lines. */
#pragma once

#include "languages/languages.h"
#include "symbols/symbols.h"

typedef struct perf_map perf_map;

/*
 * Returns the text of the process's map, or else of the copy that --keep saved. Returns NULL if
 * there is neither. A map whose owner or times do not fit the process is ignored, with a note.
 */
GBytes *perf_map_read(const code_map *code, const symbols_options *options);

/* Returns the path at which the process wrote its map. The caller frees it. */
char *perf_map_path(const code_map *code);

/* Returns the path at which --keep saves the map. The caller frees it. */
char *perf_map_kept_path(const code_map *code);

/* Parses what perf_map_read() returns. With no file, the map is empty. */
perf_map *perf_map_load(const code_map *code, const symbols_options *options);
void perf_map_free(perf_map *map);

/* Reads the map again, for a process that has gone on. What it learned of calls is kept. */
void perf_map_reload(perf_map *map, const code_map *code, const symbols_options *options);

/* Returns a copy of the name of the code that was last put at address, or NULL. */
char *perf_map_find(const perf_map *map, uint64_t address);

/*
 * V8 gives each interpreted function a copy of the same code, so all of them call from the same few
 * offsets. This learns those from the addresses that only one function had, and so lets
 * perf_map_find_script() rule out interpreted functions at the others.
 */
void perf_map_learn_calls(perf_map *map, const uint64_t *return_addresses, size_t count);

/*
 * Finds the JavaScript or Java function at address, under the same name in every tier of
 * compilation. Its line is where it starts. If several functions had that address in turn, the name
 * is "A or B". The strings are interned in strings. Returns false for any other code.
 */
bool perf_map_find_script(const perf_map *map, jit_form runtime, uint64_t address,
			  GStringChunk *strings, source_frame *found);
