#include "report/text/group_table.h"

#include "base/terminal.h"
#include "report/amount.h"
#include "report/text/paragraph.h"
#include "report/text/table.h"

#include <math.h>

enum {
	BAR_WIDTH = 16,
};

typedef enum {
	COLUMN_AMOUNT,
	COLUMN_ERROR,
	COLUMN_SHARE,
	COLUMN_BAR,
	COLUMN_VIRTUAL,
	COLUMN_BLOCKS,
	COLUMN_NAME,
	COLUMN_REMARK,
	COLUMN_CALLER,
} column;

typedef struct {
	text_table *table;
	const group_table_style *style;
	int64_t full_bar_bytes;
	size_t name_width; /* Longer names are shortened. */
	bool has_remarks;
} builder;

static void add_bar(text_table *table, double fraction)
{
	static const char *const eighths[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" };
	bool has_blocks = g_get_charset(NULL);
	long length = lround(CLAMP(fraction, 0, 1) * BAR_WIDTH * 8);
	if (!has_blocks)
		length = (length + 4) / 8 * 8;
	g_autoptr(GString) bar = g_string_new(NULL);
	for (long i = 0; i < length / 8; i++)
		g_string_append(bar, has_blocks ? "█" : "#");
	table_add(table, g_string_append(bar, eighths[length % 8])->str);
}

static double share(int64_t part_bytes, int64_t whole_bytes)
{
	return whole_bytes ? fabs((double)part_bytes / (double)whole_bytes) : 0;
}

/* Fixes the widths of the columns of numbers that are shown, and returns what is left for names. */
static size_t lay_out(text_table *table, const group_table_style *style)
{
	const struct {
		bool is_shown;
		size_t width, gap;
	} numbers[COLUMN_NAME] = {
		[COLUMN_AMOUNT] = { true,
				    MAX(style->is_change ? 11U : 10U,
					strlen(value_name(style->value))),
				    0 },
		[COLUMN_ERROR] = { style->is_estimated, 13, 1 },
		[COLUMN_SHARE] = { !style->is_change, 6, 1 },
		[COLUMN_BAR] = { true, BAR_WIDTH, 2 },
		[COLUMN_VIRTUAL] = { !style->is_compact, 11, 1 },
		[COLUMN_BLOCKS] = { !style->is_compact, 11, 1 },
	};
	size_t room = SCREEN_WIDTH - 2;
	for (column i = 0; i < COLUMN_NAME; i++) {
		if (!numbers[i].is_shown)
			continue;
		table_set_width(table, i, numbers[i].width, numbers[i].gap);
		room -= numbers[i].width + numbers[i].gap;
	}
	return room;
}

/* Resident bytes take the place of a value that has moved to the first column. */
static value_id side_value(const group_table_style *style, column place)
{
	value_id usual = place == COLUMN_VIRTUAL ? VALUE_VIRTUAL : VALUE_BLOCKS;
	bool is_replaced = style->value == usual ||
			   (place == COLUMN_VIRTUAL && value_needs_sharing(style->value));
	return is_replaced ? VALUE_RESIDENT : usual;
}

static void add_heading(text_table *table, value_id value)
{
	g_autofree char *heading = g_ascii_strup(value_name(value), -1);
	table_add(table, heading);
}

/* Columns that the style leaves out get empty cells. */
static void add_line(const builder *build, const group *row, int level)
{
	const group_table_style *style = build->style;
	text_table *table = build->table;
	table_add(table, amount_format(style->value, row->amount, style->is_change).text);
	if (style->is_estimated && group_error_bytes(row))
		table_add_printf(
			table, "+/-%s",
			amount_format(style->value, (int64_t)group_error_bytes(row), false).text);
	else
		table_add(table, "");
	if (style->is_change)
		table_add(table, "");
	else
		table_add_printf(table, "%.1f%%", 100 * share(row->amount, style->whole_bytes));
	add_bar(table, row->name ? share(row->amount, build->full_bar_bytes) : 0);
	for (column i = COLUMN_VIRTUAL; i <= COLUMN_BLOCKS; i++) {
		value_id value = side_value(style, i);
		int64_t amount = value == VALUE_RESIDENT  ? row->resident_bytes
				 : value == VALUE_VIRTUAL ? row->virtual_bytes
							  : row->blocks;
		bool is_blank = style->is_compact || (value == VALUE_BLOCKS && amount == 0);
		table_add(table,
			  is_blank ? "" : amount_format(value, amount, style->is_change).text);
	}

	g_autofree char *name = terminal_fit(row->name ? row->name : "total", build->name_width);
	table_add_printf(table, "%*s%s", 2 * level, "", name);
	const char *remark = row->name && build->has_remarks ? style->remark(row) : NULL;
	table_add(table, remark ? remark : "");
	table_add(table,
		  style->is_compact ? "" : group_table_caller(group_main_caller(row), row->name));
}

/* Whether a row's only nested row repeats its name, as [heap-free] does under heap-free. */
static bool has_only_echo(const group *row)
{
	if (group_row_count(row) != 1)
		return false;
	const group *only = group_row(row, 0);
	g_autofree char *bracketed = g_strdup_printf("[%s]", row->name);
	return (only->name == row->name || g_str_equal(only->name, bracketed)) &&
	       (!only->rows || has_only_echo(only));
}

static void add_rows(const builder *build, const group *parent, int level)
{
	for (size_t i = 0; i < group_row_count(parent); i++) {
		const group *row = group_row(parent, i);
		add_line(build, row, level);
		if (!build->style->is_compact && !has_only_echo(row))
			add_rows(build, row, level + 1);
	}
}

static size_t text_width(const char *text)
{
	g_autofree char *safe = terminal_text(text ? text : "");
	return terminal_width(safe);
}

/* Names come first: remarks are left out unless they all fit beside them. */
static void fit_to_screen(builder *build, const group *root, size_t room)
{
	size_t names = strlen("total"), remarks = 0;
	for (size_t i = 0; i < group_row_count(root); i++) {
		const group *row = group_row(root, i);
		names = MAX(names, text_width(row->name));
		if (build->style->remark)
			remarks = MAX(remarks, text_width(build->style->remark(row)));
	}
	build->name_width = room;
	build->has_remarks = remarks > 0 && names + 2 + remarks <= room;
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
	g_autoptr(text_table) table = table_new("rrrlrrlll");
	builder build = {
		.table = table,
		.style = style,
		.full_bar_bytes = style->is_change ? largest_row_bytes(root) : style->whole_bytes,
		.name_width = SIZE_MAX,
	};
	size_t room = lay_out(table, style);
	if (style->is_compact)
		fit_to_screen(&build, root, room);
	/* The names keep their heading even if there is no row. */
	table_set_width(table, COLUMN_NAME, 1, 2);

	add_heading(table, style->value);
	table_add_several(table, "ERROR\tSHARE\t");
	add_heading(table, side_value(style, COLUMN_VIRTUAL));
	add_heading(table, side_value(style, COLUMN_BLOCKS));
	table_add(table, style->heading);
	table_add(table, "");
	table_add(table, GROUP_TABLE_CALLER);
	add_rows(&build, root, 0);
	if (style->has_total)
		add_line(&build, root, 0);
	table_print(out, table);
}

char *group_table_heading(const nesting *levels)
{
	GString *heading = g_string_new(NULL);
	for (size_t i = 0; i < levels->count; i++)
		g_string_append_printf(heading, "%s%s", i ? " / " : "",
				       dimension_name(levels->by[i]));
	return g_string_free(g_string_ascii_up(heading), FALSE);
}
