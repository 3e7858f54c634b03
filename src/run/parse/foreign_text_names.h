/* Reads the function names that some text profiles carry. */
#pragma once

#include "run/parse/foreign.h"

/*
 * Reads the comments that follow a row of Go's text profile, one for each frame. If they name any
 * function, their frames replace those of stack, which must be the last in the profile's addresses.
 */
void text_names_read_go(foreign_profile *contents, cursor *at, foreign_stack *stack);

/*
 * Reads the "--- symbol" section that jeprof --raw puts before a profile, from its first line, and
 * leaves the cursor on the profile's first line. symbols gets the text for each address.
 */
bool text_names_read_symbols(cursor *at, GHashTable *symbols, GError **error);

/* Gives the profile's addresses their names from that section. Call it once all stacks are read. */
void text_names_apply_symbols(foreign_profile *contents, GHashTable *symbols);
