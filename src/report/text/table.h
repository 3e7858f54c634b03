/* Prints cells of text in aligned columns. Every table that is meant for people goes through it. */
#pragma once

#include <glib.h>
#include <stdio.h>

typedef struct text_table text_table;

/*
 * Starts a table with one column for each letter of alignments: l for left or r for right. The
 * first line that is added holds the headings.
 */
text_table *table_new(const char *alignments);
void table_free(text_table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(text_table, table_free)

/*
 * Makes a column at least width wide, with gap spaces before it, so that separate tables line up.
 * Without this, a column is as wide as its widest cell and has two spaces before it.
 */
void table_set_width(text_table *table, size_t column, size_t width, size_t gap);

/* Adds the next cell, made safe for a terminal. A line ends when each column has a cell. */
void table_add(text_table *table, const char *text);
void table_add_printf(text_table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Splits texts at its tabs, and adds a cell for each part. */
void table_add_several(text_table *table, const char *texts);

/*
 * Prints every line, without trailing spaces. A column that has nothing under its heading is left
 * out, unless its width was set.
 */
void table_print(FILE *out, const text_table *table);
