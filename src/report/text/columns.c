#include "report/text/columns.h"

#include "base/terminal.h"

#include <stdbool.h>

struct columns {
	const char *alignments;
	size_t count;
	GPtrArray *cells;
};

columns *columns_new(const char *alignments)
{
	columns *table = g_new(columns, 1);
	*table =
		(columns){ alignments, strlen(alignments), g_ptr_array_new_with_free_func(g_free) };
	return table;
}

void columns_free(columns *table)
{
	g_ptr_array_unref(table->cells);
	g_free(table);
}

void columns_add(columns *table, const char *text)
{
	g_ptr_array_add(table->cells, terminal_text(text));
}

void columns_add_printf(columns *table, const char *format, ...)
{
	va_list values;
	va_start(values, format);
	g_autofree char *text = g_strdup_vprintf(format, values);
	va_end(values);
	columns_add(table, text);
}

void columns_add_several(columns *table, const char *texts)
{
	g_auto(GStrv) parts = g_strsplit(texts, "\t", -1);
	for (char **part = parts; *part; part++)
		columns_add(table, *part);
}

/* 0 for a column that is left out. */
static size_t measure(const columns *table, size_t column)
{
	size_t width = 0;
	for (size_t i = column + table->count; i < table->cells->len; i += table->count)
		width = MAX(width, terminal_width(table->cells->pdata[i]));
	return width ? MAX(width, terminal_width(table->cells->pdata[column])) : 0;
}

void columns_print(FILE *out, const columns *table)
{
	g_assert(table->cells->len % table->count == 0);
	size_t *widths = g_new0(size_t, table->count);
	for (size_t column = 0; column < table->count; column++)
		widths[column] = measure(table, column);

	/* Spaces wait for the next text, so that no line ends with any. */
	size_t owed = 0;
	for (size_t i = 0; i < table->cells->len; i++) {
		size_t column = i % table->count;
		const char *cell = table->cells->pdata[i];
		if (widths[column]) {
			size_t padding = widths[column] - terminal_width(cell);
			size_t before = table->alignments[column] == 'r' ? padding : 0;
			owed += before;
			if (*cell) {
				fprintf(out, "%*s%s", (int)owed, "", cell);
				owed = 0;
			}
			owed += padding - before + 2;
		}
		if (column + 1 == table->count) {
			fputc('\n', out);
			owed = 0;
		}
	}
	g_free(widths);
}
