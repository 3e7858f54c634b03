/* Numbers in as few bytes as they need. A signed one is in zigzag form. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define LEB128_MOST_BYTES 10
#define LEB128_MOST_COLUMNS 8

/* Returns the end of what it wrote. */
static inline uint8_t *leb128_write(uint8_t *at, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		*at++ = (uint8_t)(number | 0x80);
	*at++ = (uint8_t)number;
	return at;
}

static inline void leb128_append(GByteArray *encoded, uint64_t number)
{
	uint8_t bytes[LEB128_MOST_BYTES];
	g_byte_array_append(encoded, bytes, leb128_write(bytes, number) - bytes);
}

static inline uint64_t leb128_read(const uint8_t **at)
{
	uint64_t number = 0;
	for (unsigned shift = 0;; shift += 7) {
		uint8_t byte = *(*at)++;
		number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return number;
	}
}

/*
 * Appends distance, shifted left by count, with a bit for each of count columns that changed; and
 * then those columns' differences. Returns false, and appends nothing, if none changed.
 */
static inline bool leb128_append_change(GByteArray *encoded, uint64_t distance, const int64_t *old,
					const int64_t *new, unsigned count)
{
	unsigned changed = 0;
	for (unsigned column = 0; column < count; column++)
		changed |= (unsigned)(old[column] != new[column]) << column;
	if (!changed)
		return false;
	g_assert(count <= LEB128_MOST_COLUMNS);
	uint8_t bytes[(1 + LEB128_MOST_COLUMNS) * LEB128_MOST_BYTES];
	uint8_t *end = leb128_write(bytes, distance << count | changed);
	for (unsigned column = 0; column < count; column++) {
		int64_t step = new[column] - old[column];
		if (step)
			end = leb128_write(end, (uint64_t)ABS(step) * 2 - (step < 0));
	}
	g_byte_array_append(encoded, bytes, end - bytes);
	return true;
}

/*
 * Reads the differences that follow head, the first number of a change, and adds them to columns.
 */
static inline void leb128_apply_change(const uint8_t **at, uint64_t head, int64_t *columns,
				       unsigned count)
{
	for (unsigned column = 0; column < count; column++) {
		uint64_t zigzag = head >> column & 1 ? leb128_read(at) : 0;
		int64_t size = (int64_t)((zigzag + 1) / 2);
		columns[column] += zigzag & 1 ? -size : size;
	}
}
