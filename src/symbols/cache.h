/*
 * PREFIX.symbols, and beside it PREFIX.symbols.id: whose names they are, and their checksum.
 * Trouble with either is never an error, as names can be found again.
 */
#pragma once

#include "run/code_map.h"

#include <glib.h>

typedef struct symbol_cache symbol_cache;

/* Borrows both; names are interned in strings. A damaged cache or another run's loads empty. */
symbol_cache *symbol_cache_load(const code_map *code, GStringChunk *strings);
void symbol_cache_free(symbol_cache *cache);

/* False if dmprof recorded the run but did not write the cache: then binaries know better. */
bool symbol_cache_is_trusted(const symbol_cache *cache);

/* NULL if the address has no line. */
const char *symbol_cache_get(const symbol_cache *cache, uint64_t address);

/* name is interned. */
void symbol_cache_set(symbol_cache *cache, uint64_t address, const char *name);

/* Writes the files if anything changed, keeping what other analyzers have added meanwhile. */
void symbol_cache_save(symbol_cache *cache);
