/* The lines of the table: each row's size in the dump that is shown, joined with its trend. */
#pragma once

#include "analysis/growth.h"
#include "report/live/scope.h"

typedef enum {
	ORDER_SIZE,
	ORDER_RATE, /* Rows that are rising, then those that gained, then the rest by size. */
	ORDER_NAME,
	ORDER_COUNT,
} row_order;

typedef struct {
	const group *sum;
	const growth_row *history; /* NULL until it has been read, or if it has none. */
	const code_site *caller;   /* Its main caller, with the line; or NULL. */
	char *text;                /* The name for people. */
	bool is_own_caller; /* The main caller is the function that the row is named after. */
	/* The main caller, or only its line if it is the row's own; a stack's owner; or NULL. */
	char *remark;
} live_row;

/* Returns a new array of live_row, which borrows root and trends. trends may be NULL. */
GArray *rows_new(const group *root, const growth *trends, live_scope *scope, row_order order,
		 bool is_reversed);

/* Of the rows that are still rising, returns the one that has gained the most; or NULL. */
const live_row *rows_find_rising(const GArray *rows);
