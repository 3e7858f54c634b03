#include "runtime/python/code.h"

#include <stdbool.h>

/* The bits of a string's state. */
enum {
	KIND_SHIFT = 2,
	IS_COMPACT = 0x20,
	IS_ASCII = 0x40
};

static char *encode(char *at, uint32_t character)
{
	/* Python holds the bytes of a file name that are not UTF-8 as these surrogates. */
	if (character < 0x80 || character - 0xdc80 < 0x80) {
		*at++ = (char)character;
		return at;
	}
	int following = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
	*at++ = (char)(0xff80 >> following | character >> 6 * following);
	while (following--)
		*at++ = (char)(0x80 | (character >> 6 * following & 0x3f));
	return at;
}

void python_copy_text(const python_layout *layout, const void *string, char *text,
		      size_t capacity_bytes)
{
	uint8_t state = PYTHON_FIELD(uint8_t, string, PYTHON_STRING_STATE);
	size_t length = state & IS_COMPACT ? PYTHON_FIELD(size_t, string, PYTHON_LENGTH) : 0;
	size_t offset = state & IS_ASCII ? layout->ascii_text : layout->wide_text;
	size_t width = state >> KIND_SHIFT & 7;
	char *at = text;
	for (; length-- && at + 5 <= text + capacity_bytes; offset += width)
		at = encode(at, width == 1   ? PYTHON_FIELD(uint8_t, string, offset)
				: width == 2 ? PYTHON_FIELD(uint16_t, string, offset)
					     : PYTHON_FIELD(uint32_t, string, offset));
	if (at == text)
		*at++ = '?';
	*at = 0;
}

typedef struct {
	const uint8_t *at, *end;
	int64_t line;
} line_table;

/* 3.9: each pair gives how far the next line starts, and by how much its number differs. */
static int64_t line_by_starts(line_table table, int64_t offset)
{
	for (; table.at + 1 < table.end && (offset -= table.at[0]) >= 0; table.at += 2)
		table.line += (int8_t)table.at[1];
	return table.line;
}

/* 3.10: each pair gives a range's length and the change of line, where -128 means no line. */
static int64_t line_by_ranges(line_table table, int64_t offset)
{
	for (; table.at + 1 < table.end; table.at += 2) {
		bool has_line = table.at[1] != 0x80;
		table.line += has_line ? (int8_t)table.at[1] : 0;
		if ((offset -= table.at[0]) < 0)
			return has_line ? table.line : 0;
	}
	return 0;
}

/* Six bits to a byte, the lowest first, and the sign in the lowest bit of all. */
static int64_t signed_number(const uint8_t *at, const uint8_t *end)
{
	int64_t number = 0;
	for (int shift = 0; at < end && shift < 36; shift += 6) {
		number |= (int64_t)(*at & 63) << shift;
		if (!(*at++ & 64))
			break;
	}
	return number & 1 ? -(number >> 1) : number >> 1;
}

/* Since 3.11: only an entry's first byte has its top bit set. It holds a form and a length. */
static int64_t line_by_locations(line_table table, int64_t index)
{
	enum {
		SAME_LINE = 10,
		ANY_LINE = 13,
		NO_LINE = 15
	};
	for (; table.at < table.end; table.at++) {
		if (!(*table.at & 0x80))
			continue;
		int form = *table.at >> 3 & 15;
		if (form >= ANY_LINE && form != NO_LINE)
			table.line += signed_number(table.at + 1, table.end);
		else if (form > SAME_LINE && form != NO_LINE)
			table.line += form - SAME_LINE;
		if ((index -= (*table.at & 7) + 1) < 0)
			return form == NO_LINE ? 0 : table.line;
	}
	return 0;
}

uint32_t python_line(const python_layout *layout, const void *code, int64_t index)
{
	const void *bytes = PYTHON_FIELD(const void *, code, layout->line_table);
	const uint8_t *start = &PYTHON_FIELD(const uint8_t, bytes, PYTHON_BYTES_DATA);
	line_table table = { start, start + PYTHON_FIELD(size_t, bytes, PYTHON_LENGTH),
			     PYTHON_FIELD(int, code, layout->first_line) };
	int64_t line = index < 0             ? table.line
		       : layout->minor == 9  ? line_by_starts(table, index)
		       : layout->minor == 10 ? line_by_ranges(table, 2 * index)
					     : line_by_locations(table, index);
	return line > 0 ? (uint32_t)line : 0;
}
