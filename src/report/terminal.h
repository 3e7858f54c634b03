/* Makes text from a user's files safe to print. */
#pragma once

/* A copy in which control codes and bytes that are not UTF-8 are written as \xHH. */
char *terminal_text(const char *text);
