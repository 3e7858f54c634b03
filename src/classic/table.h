/* One policy's components over a run's dumps: the table that csv, json and list print. */
#pragma once

#include "ledger/profile.h"

typedef struct {
	const char *name;
	unsigned time_unit_seconds; /* 0 unless the column is a time. */
	uint32_t slot;              /* Private. */
} classic_column;

typedef struct {
	const char *dump_path;
	double time_seconds; /* Unix time. */
	int64_t *slots;      /* Private. */
	uint32_t slot_count;
} classic_row;

typedef struct {
	const policy *rules;
	GArray *columns; /* Of classic_column. */
	/* Of classic_column: those that classic JSON has even if the policy omits them. */
	GArray *unlisted;
	GArray *rows; /* Of classic_row: one for each dump. */
} classic_table;

/*
 * Reads the dumps from first to last, each once, and returns a table for each policy. They borrow
 * the profile and the policies. progress may be NULL.
 */
GPtrArray *classic_tables_read(run_profile *profile, const GPtrArray *policies, size_t first,
			       size_t last,
			       void (*progress)(const char *what, size_t done, size_t total),
			       GError **error);

static inline const classic_column *classic_column_at(const classic_table *table, size_t index)
{
	return &g_array_index(table->columns, classic_column, index);
}

static inline const classic_row *classic_row_at(const classic_table *table, size_t index)
{
	return &g_array_index(table->rows, classic_row, index);
}

/* Returns a cell in bytes. The column must not be a time. */
int64_t classic_bytes(const classic_row *row, const classic_column *column);

/*
 * Returns a cell as it is printed: in MiB, or as the time since the first row in the column's unit.
 */
double classic_value(const classic_table *table, const classic_row *row,
		     const classic_column *column);
