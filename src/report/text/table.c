#include "report/text/table.h"

#include "base/size.h"
#include "base/terminal.h"

#include <math.h>

enum {
	BAR_WIDTH = 16,
};

typedef struct {
	FILE *out;
	const table_style *style;
	int64_t full_bar_bytes;
	size_t name_width; /* Of a compact table. */
	bool has_remarks;
} printer;

static void append_bar(GString *line, double fraction)
{
	static const char *const eighths[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" };
	bool has_blocks = g_get_charset(NULL);
	long length = lround(CLAMP(fraction, 0, 1) * BAR_WIDTH * 8);
	if (!has_blocks)
		length = (length + 4) / 8 * 8;
	for (long i = 0; i < length / 8; i++)
		g_string_append(line, has_blocks ? "█" : "#");
	g_string_append_printf(line, "%s%*s", eighths[length % 8],
			       (int)(BAR_WIDTH - (length + 7) / 8), "");
}

static size_text format_count(int64_t count, bool is_change)
{
	size_text digits, grouped = { "" };
	g_snprintf(digits.text, sizeof(digits.text), "%" G_GINT64_FORMAT, ABS(count));
	char *out = grouped.text;
	if (count < 0 || (count > 0 && is_change))
		*out++ = count < 0 ? '-' : '+';
	for (size_t i = 0, length = count ? strlen(digits.text) : 0; i < length; i++) {
		if (i > 0 && (length - i) % 3 == 0)
			*out++ = ',';
		*out++ = digits.text[i];
	}
	return grouped;
}

static size_text format_bytes(const table_style *style, int64_t size_bytes)
{
	return style->is_change ? size_format_change(size_bytes) : size_format(size_bytes);
}

static double share(int64_t part_bytes, int64_t whole_bytes)
{
	return whole_bytes ? fabs((double)part_bytes / (double)whole_bytes) : 0;
}

/* All that comes before the name. With no row, the headings. */
static GString *format_numbers(const printer *table, const group *row)
{
	const table_style *style = table->style;
	GString *line = g_string_new(NULL);
	g_string_append_printf(line, "%*s", style->is_change ? 11 : 10,
			       row ? format_bytes(style, row->resident_bytes).text : "RESIDENT");
	if (style->is_estimated) {
		int64_t error_bytes = row ? (int64_t)group_error_bytes(row) : 0;
		g_autofree char *error = g_strconcat("+/-", size_format(error_bytes).text, NULL);
		g_string_append_printf(line, " %13s", !row ? "ERROR" : error_bytes ? error : "");
	}
	if (!style->is_change && row)
		g_string_append_printf(line, " %5.1f%%",
				       100 * share(row->resident_bytes, style->whole_bytes));
	else if (!style->is_change)
		g_string_append(line, "  SHARE");
	g_string_append(line, "  ");
	append_bar(line, row && row->name ? share(row->resident_bytes, table->full_bar_bytes) : 0);
	if (!style->is_compact)
		g_string_append_printf(
			line, " %11s %11s",
			row ? format_bytes(style, row->virtual_bytes).text : "VIRTUAL",
			row ? format_count(row->blocks, style->is_change).text : "BLOCKS");
	g_string_append(line, "  ");
	return line;
}

static void print_line(const printer *table, const group *row, const char *name, int level)
{
	const table_style *style = table->style;
	g_autoptr(GString) line = format_numbers(table, row);
	bool is_cut = style->is_compact && row;
	g_autofree char *safe = terminal_fit(name, is_cut ? table->name_width : SIZE_MAX);
	g_string_append_printf(line, "%*s%s", 2 * level, "", safe);

	const char *remark = is_cut && row->name && table->has_remarks ? style->remark(row) : NULL;
	if (remark) {
		g_autofree char *safe_remark = terminal_text(remark);
		g_string_append_printf(line, "%*s  %s",
				       (int)(table->name_width - terminal_width(safe)), "",
				       safe_remark);
	}
	fprintf(table->out, "%s\n", line->str);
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

static void print_rows(const printer *table, const group *parent, int level)
{
	for (size_t i = 0; i < group_row_count(parent); i++) {
		const group *row = group_row(parent, i);
		print_line(table, row, row->name, level);
		if (!table->style->is_compact && !has_only_echo(row))
			print_rows(table, row, level + 1);
	}
}

static size_t text_width(const char *text)
{
	g_autofree char *safe = terminal_text(text ? text : "");
	return terminal_width(safe);
}

/* Names come first: remarks are left out unless they all fit beside them. */
static void fit_to_screen(printer *table, const group *root)
{
	g_autoptr(GString) numbers = format_numbers(table, NULL);
	size_t room = TABLE_SCREEN_WIDTH - numbers->len, names = strlen("total"), remarks = 0;
	for (size_t i = 0; i < group_row_count(root); i++) {
		const group *row = group_row(root, i);
		names = MAX(names, text_width(row->name));
		if (table->style->remark)
			remarks = MAX(remarks, text_width(table->style->remark(row)));
	}
	table->name_width = MIN(names, room);
	table->has_remarks = remarks > 0 && names + 2 + remarks <= room;
}

static int64_t largest_row_bytes(const group *parent)
{
	int64_t largest_bytes = 0;
	for (size_t i = 0; i < group_row_count(parent); i++) {
		int64_t inner_bytes = largest_row_bytes(group_row(parent, i));
		largest_bytes = MAX(largest_bytes, ABS(group_row(parent, i)->resident_bytes));
		largest_bytes = MAX(largest_bytes, inner_bytes);
	}
	return largest_bytes;
}

void table_print(FILE *out, const group *root, const table_style *style)
{
	printer table = {
		.out = out,
		.style = style,
		.full_bar_bytes = style->is_change ? largest_row_bytes(root) : style->whole_bytes,
	};
	if (style->is_compact)
		fit_to_screen(&table, root);
	print_line(&table, NULL, style->heading, 0);
	print_rows(&table, root, 0);
	if (style->has_total)
		print_line(&table, root, "total", 0);
}

char *table_heading(const nesting *levels)
{
	GString *heading = g_string_new(NULL);
	for (size_t i = 0; i < levels->count; i++)
		g_string_append_printf(heading, "%s%s", i ? " / " : "",
				       dimension_name(levels->by[i]));
	return g_string_free(g_string_ascii_up(heading), FALSE);
}

void table_print_paragraph(FILE *out, const char *text)
{
	g_autofree char *safe = terminal_text(text);
	g_auto(GStrv) words = g_strsplit(safe, " ", -1);
	size_t column = 0;
	for (char **word = words; *word; word++) {
		size_t width = terminal_width(*word);
		if (column > 0) {
			bool fits = column + 1 + width <= TABLE_SCREEN_WIDTH;
			fputc(fits ? ' ' : '\n', out);
			column = fits ? column + 1 : 0;
		}
		fputs(*word, out);
		column += width;
	}
	fputc('\n', out);
}
