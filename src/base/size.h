/* Formats sizes for people. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Returned by value, so that size_format(x).text can be an argument of printf. */
typedef struct {
	char text[32];
} size_text;

/* Formats a size in the binary unit that fits: "812 B", "41.3 MiB", "-2.0 GiB". */
size_text size_format(int64_t size_bytes);

/* Like size_format, but puts a + before a positive size. */
size_text size_format_change(int64_t size_bytes);

/* Formats a count with commas, as in "12,500". A change has a sign unless it is 0. */
size_text size_format_count(int64_t count, bool is_change);
