/* Sizes as people write and read them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Returned by value, so that size_format(x).text can be an argument of printf. */
typedef struct {
	char text[32];
} size_text;

/* "812 B", "41.3 MiB", "-2.0 GiB". */
size_text size_format(int64_t size_bytes);

/* The same, with a + before a gain. */
size_text size_format_change(int64_t size_bytes);

/* "4096", "512K", "1.5 GiB"; all units are powers of 1024. Fails beyond 63 bits. */
bool size_parse(const char *text, uint64_t *size_bytes);
