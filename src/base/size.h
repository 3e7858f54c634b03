/* Sizes as people read them. */
#pragma once

#include <stdint.h>

/* Returned by value, so that size_format(x).text can be an argument of printf. */
typedef struct {
	char text[32];
} size_text;

/* "812 B", "41.3 MiB", "-2.0 GiB". */
size_text size_format(int64_t size_bytes);

/* The same, with a + before a gain. */
size_text size_format_change(int64_t size_bytes);
