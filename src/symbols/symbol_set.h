/*
 * The symbols of several processes. A place in a binary is resolved once, for the first process
 * that has it, wherever the others have loaded that binary. So a hundred workers cost as much as
 * one.
 */
#pragma once

#include "symbols/symbols.h"

typedef struct symbol_set symbol_set;

/* Borrows the strings of options. It does not save anything for their keep. */
symbol_set *symbol_set_new(const symbols_options *options, symbols_detail detail);
void symbol_set_free(symbol_set *set);

/* Resolves one process's addresses, and sets numbers[i] to the number of the symbol of each. */
bool symbol_set_add(symbol_set *set, const code_map *code, const uint64_t *addresses, size_t count,
		    uint32_t *numbers, GError **error);

/* Returns the symbol of a number. Its strings are from intern(), and the set owns its frames. */
symbol symbol_set_get(const symbol_set *set, uint32_t number);
