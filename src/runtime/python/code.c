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
	/* A free-threaded build gives the lowest two bits a byte of their own. */
	const uint8_t *bits = &PYTHON_MEMBER(uint8_t, layout, string, PYTHON_STRING_STATE);
	uint8_t state = layout->extra_head ? bits[1] << KIND_SHIFT : bits[0];
	size_t length =
		state & IS_COMPACT ? PYTHON_MEMBER(size_t, layout, string, PYTHON_LENGTH) : 0;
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

/* One entry of a table of lines: a run of instructions, and how its line differs from the last. */
typedef struct {
	size_t size_bytes, length;
	int32_t line_change;
	bool has_line;
} line_entry;

/* Since 3.11, only an entry's first byte has its top bit set. It holds a form and a length. */
static line_entry read_location(const uint8_t *at, const uint8_t *end)
{
	enum {
		SAME_LINE = 10,
		ANY_LINE = 13,
		NO_LINE = 15
	};
	int form = *at >> 3 & 15;
	line_entry entry = { 1, (*at & 7) + 1, 0, form != NO_LINE };
	if (form > SAME_LINE && form != NO_LINE)
		entry.line_change =
			form >= ANY_LINE ? (int32_t)signed_number(at + 1, end) : form - SAME_LINE;
	while (at + entry.size_bytes < end && !(at[entry.size_bytes] & 0x80))
		entry.size_bytes++;
	return entry;
}

/* Before 3.11 an entry is a length in bytes and a change of line. In 3.10, -128 means no line. */
static line_entry read_pair(const python_layout *layout, const uint8_t *at)
{
	bool has_line = layout->minor == 9 || at[1] != 0x80;
	return (line_entry){ 2, at[0], has_line ? (int8_t)at[1] : 0, has_line };
}

uint32_t python_line(const python_layout *layout, const void *code, int64_t index,
		     line_cursor *cursor)
{
	const void *bytes = PYTHON_FIELD(const void *, code, layout->line_table);
	const uint8_t *table = &PYTHON_MEMBER(const uint8_t, layout, bytes, PYTHON_BYTES_DATA);
	const uint8_t *end = table + PYTHON_MEMBER(size_t, layout, bytes, PYTHON_LENGTH);
	int64_t line = PYTHON_FIELD(int, code, layout->first_line);
	if (index < 0)
		return line > 0 ? (uint32_t)line : 0;
	index *= layout->minor == 10 ? 2 : 1;
	line_cursor at = index >= cursor->index ? *cursor : (line_cursor){ 0 };
	line_entry entry = { 0 };
	bool is_found = false;
	while (table + at.offset_bytes + (layout->minor < 11) < end) {
		entry = layout->minor < 11 ? read_pair(layout, table + at.offset_bytes)
					   : read_location(table + at.offset_bytes, end);
		if ((is_found = (uint64_t)index < at.index + entry.length))
			break;
		at.offset_bytes += entry.size_bytes;
		at.index += entry.length;
		at.line_change += entry.line_change;
	}
	*cursor = at;
	line += at.line_change;
	/* In 3.9 the change is that of the next run, and the last run has no entry. */
	if (layout->minor > 9)
		line = is_found && entry.has_line ? line + entry.line_change : 0;
	return line > 0 ? (uint32_t)line : 0;
}
