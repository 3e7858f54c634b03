/* One policy's components over a run's dumps: the table that csv, json and list print. */
#pragma once

#include "ledger/profile.h"

typedef struct {
	const char *name;
	unsigned time_unit_seconds; /* 0 unless the column is a time. */
	uint32_t slot;              /* Private. */
} series_column;

typedef struct {
	const char *dump_path;
	double time_seconds; /* Unix time. */
	int64_t *slots;      /* Private. */
	uint32_t slot_count;
} series_row;

typedef struct {
	const policy *rules;
	GArray *columns; /* Of series_column. */
	/* Of series_column: those that classic JSON has even if the policy omits them. */
	GArray *unlisted;
	GArray *rows; /* Of series_row: one for each dump. */
} series;

/*
 * Reads the dumps from first to last, each once, and returns a series for each policy. They borrow
 * the profile and the policies. progress may be NULL.
 */
GPtrArray *series_read(run_profile *profile, const GPtrArray *policies, size_t first, size_t last,
		       void (*progress)(const char *what, size_t done, size_t total),
		       GError **error);

static inline const series_column *series_column_at(const series *table, size_t index)
{
	return &g_array_index(table->columns, series_column, index);
}

static inline const series_row *series_row_at(const series *table, size_t index)
{
	return &g_array_index(table->rows, series_row, index);
}

/* Returns a cell in bytes. The column must not be a time. */
int64_t series_bytes(const series_row *row, const series_column *column);

/*
 * Returns a cell as it is printed: in MiB, or as the time since the first row in the column's unit.
 */
double series_value(const series *table, const series_row *row, const series_column *column);
