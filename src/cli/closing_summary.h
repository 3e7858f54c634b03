/* The short summary with which a recording ends. */
#pragma once

/* Prints it to stderr, for one process unless pid is NULL, and suggests the command to run next. */
void closing_summary_print(const char *folder, const char *pid, const char *next_command);
