/* Makes text from a user's files safe to print. The caller frees each returned string. */
#pragma once

#include <stddef.h>

/* Returns a copy in which control codes and bytes that are not UTF-8 are written as \xHH. */
char *terminal_text(const char *text);

/* Returns how many screen columns a result of terminal_text takes. */
size_t terminal_width(const char *safe);

/* Like terminal_text, but replaces the middle with "..." if the text is wider than width. */
char *terminal_fit(const char *text, size_t width);

/* Like terminal_text, but replaces the end with "..." if the text is wider than width. */
char *terminal_cut(const char *text, size_t width);
