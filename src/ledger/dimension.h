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
	DIMENSION_TYPE,
	DIMENSION_PATH,
	DIMENSION_COUNT,
	/* A whole stack has no one name. A query unfolds it into frames, or names it by a label. */
	DIMENSION_STACK = DIMENSION_COUNT,
} dimension;

/* The name of the row that stands for those that are too small to show. */
#define GROUP_OTHERS "[others]"

/* The type of a block whose type is not known. */
#define TYPE_UNTYPED "[untyped]"

/* Returns the word that --by takes for a dimension. */
const char *dimension_name(dimension by);

/* The dimensions of a nested grouping, outermost first. None occurs twice. */
typedef struct {
	dimension by[DIMENSION_COUNT + 1];
	size_t count;
	/* The last is DIMENSION_STACK, and is a level for each frame from the owner outwards. */
	bool unfolds_stack;
} nesting;

/* Makes a nesting of these dimensions. */
#define NESTING(...)                                                                               \
	((nesting){ { __VA_ARGS__ }, .count = G_N_ELEMENTS(((dimension[]){ __VA_ARGS__ })) })

/* Rows are nested no deeper than this. A stack loses the frames that are further out. */
#define NESTING_MOST_LEVELS 64

static inline size_t nesting_depth(const nesting *levels)
{
	return levels->unfolds_stack ? NESTING_MOST_LEVELS : levels->count;
}

/* Finds the dimension of this name. The error is an ERROR_USAGE that lists the dimensions. */
bool dimension_parse(const char *word, dimension *by, GError **error);

/* Parses DIM[,DIM...]. The error is an ERROR_USAGE that lists the dimensions. */
bool nesting_parse(const char *text, nesting *parsed, GError **error);

bool nesting_has(const nesting *levels, dimension by);

/* Tells whether any level describes a frame, and so needs a profile with SYMBOLS_LINES. */
bool nesting_needs_lines(const nesting *levels);

/* Tells whether any level is known only in a scanned dump. */
bool nesting_needs_scan(const nesting *levels);

/* Returns an entry's value in a dimension, from intern(), or NULL if it has none. */
const char *dimension_value(dimension by, run_profile *profile, const ledger_entry *entry);

/* Returns the name of the entry's row in a report: its value, or else its kind in brackets. */
const char *dimension_label(dimension by, const memory_ledger *ledger, const ledger_entry *entry);

/* Likewise, but without the address of a mapping, so that it stays the same from dump to dump. */
const char *dimension_lasting_label(dimension by, const memory_ledger *ledger,
				    const ledger_entry *entry);

/* Returns a kind's name in brackets, such as "[heap-free]", from intern(). */
const char *dimension_bracketed_kind(memory_kind kind);
