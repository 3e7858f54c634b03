/* Makes text from a user's files safe to print. */
#pragma once

#include <stddef.h>

/* A copy in which control codes and bytes that are not UTF-8 are written as \xHH. */
char *terminal_text(const char *text);

/* The columns that a result of terminal_text takes. */
size_t terminal_width(const char *safe);

/* terminal_text, with an ellipsis for as much of its middle as would go past width columns. */
char *terminal_fit(const char *text, size_t width);

/* The same, with the ellipsis at the end. */
char *terminal_cut(const char *text, size_t width);
