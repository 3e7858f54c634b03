/* The ways to describe a ledger's entry, and so to group by. */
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
	DIMENSION_COUNT,
} dimension;

const char *dimension_name(dimension by);

/* Distinct dimensions, the outermost first. */
typedef struct {
	dimension by[DIMENSION_COUNT];
	size_t count;
} nesting;

/* Reads DIM[,DIM]. The error is an ERROR_USAGE that lists the dimensions. */
bool nesting_parse(const char *text, nesting *parsed, GError **error);

bool nesting_has(const nesting *levels, dimension by);

/* Whether a dimension describes the owner frame, which takes SYMBOLS_LINES. */
bool nesting_needs_lines(const nesting *levels);

/* An entry's value, from intern(); NULL if it has none. */
const char *dimension_value(dimension by, run_profile *profile, const ledger_entry *entry);

/* The value, or else the entry's kind in brackets: the name of its row in a report. */
const char *dimension_label(dimension by, const memory_ledger *ledger, const ledger_entry *entry);

/* As in [heap-free]; from intern(). */
const char *dimension_bracketed_kind(memory_kind kind);
