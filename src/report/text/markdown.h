/*
 * Markdown, as GitHub and GitLab read it, in place of plain text. The printers of tables and
 * paragraphs ask here, so that every report that is made of those has both forms.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

/* Makes all further text of this process Markdown. */
void markdown_turn_on(void);
bool markdown_is_on(void);

/*
 * Each of these takes text that is safe for a terminal, and returns a new string that shows as that
 * text. The first puts only those words in code spans that could be taken for markup or for a link.
 */
char *markdown_text(const char *safe);
char *markdown_code(const char *safe);

/* Prints one line of a table. For the headings, alignments has an l or an r for each; else NULL. */
void markdown_print_row(FILE *out, const char *const *cells, size_t count, const char *alignments);
