/* Reads names and line numbers out of CPython's code objects. */
#pragma once

#include "runtime/python/layouts.h"

#include <stddef.h>

/* Copies a Python string as UTF-8 with a closing zero. It is cut to fit, between characters. */
void python_copy_text(const python_layout *layout, const void *string, char *text,
		      size_t capacity_bytes);

/* Where the last search in one code object's table of lines ended. All zeros are its start. */
typedef struct {
	uint32_t offset_bytes, index;
	int32_t line_change;
} line_cursor;

/*
 * Returns the line of an instruction, or 0 if it has none. index counts as the version's frames do:
 * in bytes in 3.9, and in units of two bytes since. It is negative before the first instruction.
 */
uint32_t python_line(const python_layout *layout, const void *code, int64_t index,
		     line_cursor *cursor);
