/* A progress bar on stderr, drawn only on a terminal and only once work has proved slow. */
#pragma once

#include <stddef.h>

/* Shows that done of total steps of what are finished. The bar goes away when all are. */
void progress_show(const char *what, size_t done, size_t total);

/* Takes the bar away, so that something else can be printed. */
void progress_clear(void);
