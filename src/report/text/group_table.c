#include "report/text/group_table.h"

#include "query/amount.h"

enum {
	BAR_WIDTH = 16,
};

/* The view's data is the size that has a full bar. */
static double share_of(const tree_view *view, const group *row)
{
	int64_t whole_bytes = *(const int64_t *)view->data;
	return whole_bytes ? fabs((double)row->amount / (double)whole_bytes) : 0;
}

static char *share_text(const tree_view *view, const tree_column *column G_GNUC_UNUSED,
			const group *row)
{
	return g_strdup_printf("%.1f%%", 100 * share_of(view, row));
}

static char *bar_text(const tree_view *view, const tree_column *column G_GNUC_UNUSED,
		      const group *row)
{
	static const char *const eighths[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" };
	bool has_blocks = g_get_charset(NULL);
	long length = row->name ? lround(MIN(share_of(view, row), 1) * BAR_WIDTH * 8) : 0;
	if (!has_blocks)
		length = (length + 4) / 8 * 8;
	GString *bar = g_string_new(NULL);
	for (long i = 0; i < length / 8; i++)
		g_string_append(bar, has_blocks ? "█" : "#");
	return g_string_free(g_string_append(bar, eighths[length % 8]), FALSE);
}

static char *error_text(const tree_view *view G_GNUC_UNUSED, const tree_column *column,
			const group *row)
{
	int64_t error = (int64_t)group_error_bytes(row);
	return error ? g_strconcat("+/-", amount_format(column->value, error, false).text, NULL)
		     : NULL;
}

static json_t *error_json(const tree_view *view G_GNUC_UNUSED,
			  const tree_column *column G_GNUC_UNUSED, const group *row)
{
	return group_error_bytes(row) ? json_integer((json_int_t)group_error_bytes(row)) : NULL;
}

static char *side_text(const tree_view *view, const tree_column *column, const group *row)
{
	bool is_blank = column->value == VALUE_BLOCKS && row->amounts[VALUE_BLOCKS] == 0;
	return is_blank ? NULL : tree_amount_text(view, column, row);
}

static int64_t largest_row_bytes(const group *parent)
{
	int64_t largest_bytes = 0;
	for (size_t i = 0; i < group_row_count(parent); i++) {
		int64_t inner_bytes = largest_row_bytes(group_row(parent, i));
		largest_bytes = MAX(largest_bytes, ABS(group_row(parent, i)->amount));
		largest_bytes = MAX(largest_bytes, inner_bytes);
	}
	return largest_bytes;
}

void group_table_print(FILE *out, const group *root, const group_table_style *style)
{
	tree_view view = style->view;
	value_id value = style->value;
	/* Resident bytes take the place of a value that has moved to the first column. */
	value_id first = value == VALUE_VIRTUAL || value_needs_sharing(value) ? VALUE_RESIDENT
									      : VALUE_VIRTUAL;
	value_id second = value == VALUE_BLOCKS ? VALUE_RESIDENT : VALUE_BLOCKS;
	const tree_column columns[] = {
		{ NULL, tree_amount_text, .value = value,
		  .width = MAX(10U + view.is_change, strlen(value_name(value))) },
		{ "ERROR", style->is_estimated ? error_text : NULL, .value = value, .width = 13,
		  .gap = 1 },
		{ "SHARE", view.is_change ? NULL : share_text, .width = 6, .gap = 1 },
		{ "", bar_text, .width = BAR_WIDTH, .gap = 2, .is_left_aligned = true },
		{ NULL, view.is_compact ? NULL : side_text, .value = first, .width = 11, .gap = 1 },
		{ NULL, view.is_compact ? NULL : side_text, .value = second, .width = 11,
		  .gap = 1 },
	};
	int64_t full_bar_bytes = view.is_change ? largest_row_bytes(root) : style->whole_bytes;
	view.columns = columns;
	view.column_count = G_N_ELEMENTS(columns);
	view.data = &full_bar_bytes;
	tree_print(out, root, &view);
}

json_t *group_table_to_json(const group *root, value_id value)
{
	const tree_column columns[] = {
		{ .json = tree_amount_json, .value = VALUE_RESIDENT },
		{ .json = tree_amount_json, .value = VALUE_VIRTUAL },
		{ .json = tree_amount_json, .value = VALUE_BLOCKS },
		{ .json = tree_amount_json, .value = value },
		{ .key = "error", .json = error_json },
	};
	return tree_rows_to_json(root,
				 &(tree_view){ columns, .column_count = G_N_ELEMENTS(columns) });
}
