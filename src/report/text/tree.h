/*
 * Writes a tree of groups as a table for people, or as JSON. A report lists its columns, and the
 * rest is the same for all: nesting, names, main callers and the total.
 */
#pragma once

#include "query/group.h"

#include <jansson.h>
#include <stdio.h>

#define TREE_CALLER_HEADING "MAIN CALLER"

typedef struct tree_view tree_view;
typedef struct tree_column tree_column;

/* These return a new cell, or NULL for none. */
typedef char *tree_text(const tree_view *view, const tree_column *column, const group *row);
typedef json_t *tree_json(const tree_view *view, const tree_column *column, const group *row);

/* A column is in the table if it has text, and in JSON if it has json. */
struct tree_column {
	const char *heading; /* NULL for the value's name. */
	tree_text *text;
	const char *key; /* NULL for the value's name. */
	tree_json *json;
	value_id value;
	bool is_left_aligned;
	size_t width, gap; /* As for table_set_width, unless width is 0. */
};

struct tree_view {
	const tree_column *columns; /* They come before the names. */
	size_t column_count;
	const char *heading; /* Of the names; NULL for those of the levels. */
	nesting levels;
	bool is_change; /* Amounts have signs. */
	bool has_total;
	const group *after_total; /* Its rows follow the total; or NULL. */
	bool hides_callers;
	/* A compact table has no nested rows, and its names are cut to fit a terminal. */
	bool is_compact;
	/*
	 * If set, a compact table prints what this returns, unless that is NULL, after each name.
	 */
	const char *(*remark)(const group *row);
	const void *data; /* For the columns. */
};

/* These give a row's amount of the column's value. */
tree_text tree_amount_text;
tree_json tree_amount_json;

/* Prints every row of root. To print fewer, call group_keep_top first. */
void tree_print(FILE *out, const group *root, const tree_view *view);

/* Prints a line that says which memory the tables count, unless they count all of it. */
void tree_print_selection(FILE *out, const memory_ledger *ledger);

/* Returns an array with an object for each row: its name, its columns, and any caller and rows. */
json_t *tree_rows_to_json(const group *parent, const tree_view *view);

/* Adds a group's own columns and its rows to an object. */
void tree_set_members(json_t *object, const group *sum, const tree_view *view);

/* Returns a row's cell of main callers, which is empty if it would repeat the row's name. */
static inline const char *tree_caller_text(const group *row)
{
	return row->caller && row->caller->function != row->name ? row->caller->text : "";
}
