#include "report/text/table.h"

#include "base/terminal.h"
#include "report/text/markdown.h"

#include <stdbool.h>

enum {
	USUAL_GAP = 2,
};

typedef struct {
	bool is_right_aligned;
	size_t least_width, gap;
} column_layout;

struct text_table {
	column_layout *columns;
	size_t column_count;
	GPtrArray *cells;
};

text_table *table_new(const char *alignments)
{
	text_table *table = g_new(text_table, 1);
	size_t count = strlen(alignments);
	*table = (text_table){ g_new(column_layout, count), count,
			       g_ptr_array_new_with_free_func(g_free) };
	for (size_t i = 0; i < count; i++)
		table->columns[i] = (column_layout){ alignments[i] == 'r', 0, USUAL_GAP };
	return table;
}

void table_free(text_table *table)
{
	g_ptr_array_unref(table->cells);
	g_free(table->columns);
	g_free(table);
}

void table_set_width(text_table *table, size_t column, size_t width, size_t gap)
{
	g_assert(column < table->column_count);
	table->columns[column].least_width = width;
	table->columns[column].gap = gap;
}

void table_add(text_table *table, const char *text)
{
	g_ptr_array_add(table->cells, terminal_text(text));
}

void table_add_printf(text_table *table, const char *format, ...)
{
	va_list values;
	va_start(values, format);
	g_autofree char *text = g_strdup_vprintf(format, values);
	va_end(values);
	table_add(table, text);
}

void table_add_several(text_table *table, const char *texts)
{
	g_auto(GStrv) parts = g_strsplit(texts, "\t", -1);
	for (char **part = parts; *part; part++)
		table_add(table, *part);
}

/* Returns the column's width, or 0 if it is left out. */
static size_t measure(const text_table *table, size_t column)
{
	size_t width = table->columns[column].least_width, step = table->column_count;
	for (size_t i = column + step; i < table->cells->len; i += step)
		width = MAX(width, terminal_width(table->cells->pdata[i]));
	return width ? MAX(width, terminal_width(table->cells->pdata[column])) : 0;
}

static void print_line(FILE *out, const text_table *table, const size_t *widths, char *const *cells)
{
	/* Spaces are held back until text follows them, so that no line ends with any. */
	size_t spaces = 0;
	bool is_first = true;
	for (size_t i = 0; i < table->column_count; i++) {
		if (widths[i] == 0)
			continue;
		size_t padding = widths[i] - terminal_width(cells[i]);
		size_t before = table->columns[i].is_right_aligned ? padding : 0;
		spaces += before + (is_first ? 0 : table->columns[i].gap);
		if (*cells[i]) {
			fprintf(out, "%*s%s", (int)spaces, "", cells[i]);
			spaces = 0;
		}
		spaces += padding - before;
		is_first = false;
	}
	fputc('\n', out);
}

static void print_markdown_line(FILE *out, const text_table *table, const size_t *widths,
				char *const *cells)
{
	g_autoptr(GPtrArray) shown = g_ptr_array_new();
	g_autoptr(GString) alignments = g_string_new(NULL);
	for (size_t i = 0; i < table->column_count; i++) {
		if (widths[i] == 0)
			continue;
		g_ptr_array_add(shown, cells[i]);
		g_string_append_c(alignments, table->columns[i].is_right_aligned ? 'r' : 'l');
	}
	bool is_first = cells == (char *const *)table->cells->pdata;
	markdown_print_row(out, (const char *const *)shown->pdata, shown->len,
			   is_first ? alignments->str : NULL);
}

void table_print(FILE *out, const text_table *table)
{
	g_assert(table->cells->len % table->column_count == 0);
	size_t *widths = g_new0(size_t, table->column_count);
	for (size_t column = 0; column < table->column_count; column++)
		widths[column] = measure(table, column);
	for (size_t i = 0; i < table->cells->len; i += table->column_count)
		(markdown_is_on() ? print_markdown_line : print_line)(
			out, table, widths, (char *const *)table->cells->pdata + i);
	g_free(widths);
}
