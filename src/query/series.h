/*
 * The answer to a query over many dumps. Each dump is read once, in any order, and only the changes
 * of its sums are kept, so a series can follow a run that is still growing.
 *
 * The sums are those of cells: the entries that have the same names, kind and caller,
 * and that agree in the flags of series_cell. A row at any
 * level is a set of cells. Lazily freed pages are always left out, and names are lasting.
 */
#pragma once

#include "query/query.h"

/* Of a longer run, at most about this many dumps are read. */
#define SERIES_DUMP_LIMIT 500

#define SERIES_PAGE_TABLES "[page tables]"
#define SERIES_SOCKET_BUFFERS "[socket buffers]"

/*
 * Returns a new array of size_t with the indexes, from first on, of the dumps that a series is made
 * of. As a run grows, no dump that was passed over is wanted later, except a new peak.
 */
GArray *series_choose_dumps(const run *files, size_t first);

typedef struct time_series time_series;

/* Makes a series with no dumps. It copies the query. */
time_series *series_new(const query *asked);
void series_free(time_series *sums);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(time_series, series_free)

const query *series_query(const time_series *sums);

/* Adds a dump that the series lacks, in the next slot. Slots count from 0. */
void series_add(time_series *sums, const memory_ledger *ledger);

/* Returns the slot of the run's dump at this index, or INDEX_NONE. */
uint32_t series_find(const time_series *sums, const run *files, size_t index);
size_t series_slot_count(const time_series *sums);

/* May forget the dumps that are not among these indexes, and then gives the rest new slots. */
void series_trim(time_series *sums, const run *files, const GArray *indexes);

typedef struct {
	const char *const *names; /* One for each level. Valid until the next dump is added. */
	const code_site *caller;
	/* KIND_COUNT for page tables and open files, which are in no ledger and have one name. */
	memory_kind kind;
	bool is_loading;        /* It is a binary, or was allocated under an import or dlopen. */
	bool awaits_collection; /* It may be garbage, or the room that garbage has left. */
} series_cell;

size_t series_cell_count(const time_series *sums);
series_cell series_cell_at(const time_series *sums, size_t index);

enum {
	SERIES_AMOUNT,
	SERIES_ERROR,     /* The amount's standard deviation. */
	SERIES_LAZY_FREE, /* What was left out of the amount. */
	SERIES_EXCESS,    /* The resident bytes less the amount. */
	SERIES_COLUMNS,
};

typedef struct {
	int64_t of[SERIES_COLUMNS];
} series_point;

/* Fills in a cell's point for each slot. */
void series_read_cell(const time_series *sums, size_t index, series_point *points);

/*
 * Returns the variance of all the estimates of a slot's dump, whether or not they were asked for.
 */
double series_heap_variance(const time_series *sums, uint32_t slot);
