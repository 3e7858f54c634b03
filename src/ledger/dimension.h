/* Dimensions are the properties of a ledger's entry by which reports group, as --by names them. */
#pragma once

#include "ledger/ledger.h"

typedef enum {
	DIMENSION_KIND,
	DIMENSION_COMPONENT,
	DIMENSION_MODULE,
	DIMENSION_FUNCTION,
	DIMENSION_SOURCE,
	DIMENSION_THREAD,
	DIMENSION_CONTEXT,
	DIMENSION_POOL,
	DIMENSION_MAPPING,
	DIMENSION_PROCESS,
	DIMENSION_CALLER,
	DIMENSION_CALLER_SOURCE,
	DIMENSION_HOLDER,
	DIMENSION_COUNT,
} dimension;

/* Returns the word that --by takes for a dimension. */
const char *dimension_name(dimension by);

/* The dimensions of a nested grouping, outermost first. None occurs twice. */
typedef struct {
	dimension by[DIMENSION_COUNT];
	size_t count;
} nesting;

/* Parses DIM[,DIM...]. The error is an ERROR_USAGE that lists the dimensions. */
bool nesting_parse(const char *text, nesting *parsed, GError **error);

bool nesting_has(const nesting *levels, dimension by);

/* Tells whether any level describes a frame, and so needs a profile with SYMBOLS_LINES. */
bool nesting_needs_lines(const nesting *levels);

/* Returns an entry's value in a dimension, from intern(), or NULL if it has none. */
const char *dimension_value(dimension by, run_profile *profile, const ledger_entry *entry);

/* Returns the name of the entry's row in a report: its value, or else its kind in brackets. */
const char *dimension_label(dimension by, const memory_ledger *ledger, const ledger_entry *entry);

/* Returns a kind's name in brackets, such as "[heap-free]", from intern(). */
const char *dimension_bracketed_kind(memory_kind kind);
