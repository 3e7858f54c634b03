/* Lines of cells for people, each column as wide as its widest cell. */
#pragma once

#include <glib.h>
#include <stdio.h>

typedef struct columns columns;

/* alignments has an l or an r for each column, and is borrowed. */
columns *columns_new(const char *alignments);
void columns_free(columns *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(columns, columns_free)

/* Adds the next cell, made safe for a terminal. A line ends when each column has one. */
void columns_add(columns *table, const char *text);
void columns_add_printf(columns *table, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Adds a cell for each part of a text that tabs divide. */
void columns_add_several(columns *table, const char *texts);

/* A column with nothing under its heading, which is the first line, is left out. */
void columns_print(FILE *out, const columns *table);
