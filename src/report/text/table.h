/* A grouping as an aligned table for people, with the names last so that long ones do no harm. */
#pragma once

#include "ledger/group.h"

#include <stdio.h>

/* Text for people is wrapped or cut to this many columns. */
#define TABLE_SCREEN_WIDTH 96

typedef struct {
	const char *heading; /* Over the names. */
	/* What shares and bars are of. Changes have no shares, and bars that fit the largest. */
	int64_t whole_bytes;
	bool is_change;
	bool is_estimated; /* Adds a column for the error. */
	bool has_total;
	/* A compact table has no virtual bytes, blocks or nested rows, and fits the screen. */
	bool is_compact;
	/* In a compact table, what goes after a row's name, or NULL. May itself be NULL. */
	const char *(*remark)(const group *row);
} table_style;

/* Prints every row: see group_keep_top. */
void table_print(FILE *out, const group *root, const table_style *style);

/* A heading for a nesting, as in "KIND / FUNCTION". */
char *table_heading(const nesting *levels);

/* Prints a paragraph, made safe for a terminal and wrapped to the screen. */
void table_print_paragraph(FILE *out, const char *text);
