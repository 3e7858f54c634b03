/* Prints a grouping as a table of sizes and bars. Names come last, so that long ones do no harm. */
#pragma once

#include "ledger/group.h"

#include <stdio.h>

typedef struct {
	const char *heading; /* The heading of the column of names. */
	value_id value;      /* What the groups' amounts are of. */
	int64_t whole_bytes; /* The size that has a share of 100% and a full bar. */
	bool is_change;      /* Sizes have signs and no shares, and the largest has a full bar. */
	bool is_estimated;   /* Adds a column for the standard deviation. */
	bool has_total;
	/* A compact table has no virtual bytes, blocks or nested rows, and fits the screen. */
	bool is_compact;
	/* If set, a compact table prints what this returns, unless that is NULL, after each name.
	 */
	const char *(*remark)(const group *row);
} group_table_style;

/* Prints every row of root. To print fewer, call group_keep_top first. */
void group_table_print(FILE *out, const group *root, const group_table_style *style);

/* Returns a new heading for rows that are nested by these levels, such as "KIND / FUNCTION". */
char *group_table_heading(const nesting *levels);

#define GROUP_TABLE_CALLER "MAIN CALLER"

/* Returns a row's cell under that heading: its caller, unless that is NULL or is the row itself. */
static inline const char *group_table_caller(const char *caller, const char *row_name)
{
	return caller && caller != row_name ? caller : "";
}
