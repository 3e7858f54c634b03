/*
 * The cache of function names beside a run. PREFIX.symbols has a name for each address, and
 * PREFIX.symbols.id has the run's id and a checksum of those names. A problem with either file is
 * never an error, because the names can be looked up again.
 */
#pragma once

#include "run/parse/code_map.h"

#include <glib.h>

typedef struct symbol_cache symbol_cache;

/*
 * Reads the cache, borrowing code and strings; names are interned in strings. If the cache is
 * damaged or belongs to another run, it prints a note and returns an empty one.
 */
symbol_cache *symbol_cache_load(const code_map *code, GStringChunk *strings);
void symbol_cache_free(symbol_cache *cache);

/*
 * Returns false for a cache with no id file beside a run that dmprof recorded. Its names may be
 * another run's, so a name from a binary takes precedence over them.
 */
bool symbol_cache_is_trusted(const symbol_cache *cache);

/* Returns the cached name of an address, or NULL. */
const char *symbol_cache_get(const symbol_cache *cache, uint64_t address);

/* Records a name in memory. name must be interned in the cache's strings. */
void symbol_cache_set(symbol_cache *cache, uint64_t address, const char *name);

/* Writes the files if anything changed, keeping what other analyzers have added meanwhile. */
void symbol_cache_save(symbol_cache *cache);
