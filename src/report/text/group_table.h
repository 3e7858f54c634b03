/* The columns of summary and diff: sizes and bars. Names come last, so long ones do no harm. */
#pragma once

#include "report/text/tree.h"

typedef struct {
	tree_view view;      /* All but its columns and data. */
	value_id value;      /* What the groups' amounts are of. */
	int64_t whole_bytes; /* The size that has a share of 100%. A change has no shares. */
	bool is_estimated;   /* Adds a column for the standard deviation. */
} group_table_style;

void group_table_print(FILE *out, const group *root, const group_table_style *style);

/* Returns the rows with resident, virtual, blocks, the value, and for an estimate error. */
json_t *group_table_to_json(const group *root, value_id value);
