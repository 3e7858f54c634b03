/*
 * Reads a file of /proc or /sys line by line, without malloc. Only one thread may use it at a time.
 */
#pragma once

#include <stddef.h>

/* Receives a line that ends in a zero byte in place of its line break. */
typedef void line_visitor(const char *line, size_t length, void *data);

/*
 * Calls visit with each line of FOLDER/NAME, which is relative to base. Returns an error number, or
 * 0.
 */
int lines_read(int base, const char *folder, const char *name, line_visitor *visit, void *data);

/* Reads the start of FOLDER/NAME as a string, and returns its length: 0 if it cannot be read. */
size_t lines_read_start(int base, const char *folder, const char *name, char *text, size_t size);
