/* A progress bar on stderr, drawn only on a terminal and only once work has proved slow. */
#pragma once

#include <stddef.h>

/* The bar goes away by itself when done reaches total. */
void progress_show(const char *what, size_t done, size_t total);

/* Takes the bar away, so that something else can be printed. */
void progress_clear(void);
