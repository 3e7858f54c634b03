/* Numbers in as few bytes as they need. A signed one is in zigzag form. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

static inline void leb128_append(GByteArray *encoded, uint64_t number)
{
	uint8_t bytes[10];
	unsigned count = 0;
	for (; number >= 0x80; number >>= 7)
		bytes[count++] = (uint8_t)(number | 0x80);
	bytes[count++] = (uint8_t)number;
	g_byte_array_append(encoded, bytes, count);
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
	leb128_append(encoded, distance << count | changed);
	for (unsigned column = 0; column < count; column++) {
		int64_t step = new[column] - old[column];
		if (step)
			leb128_append(encoded, (uint64_t)ABS(step) * 2 - (step < 0));
	}
	return true;
}

/* Reads the differences that follow head, the first number of a change, and adds them to columns.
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
