/* Looks at several bytes of a text at once, for parsers that must not branch on each. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <string.h>

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

/* The first is the lowest. */
static inline uint64_t eight_bytes(const char *start)
{
	uint64_t bytes;
	memcpy(&bytes, start, sizeof(bytes));
	return GUINT64_FROM_LE(bytes);
}

/* Returns a bit for each byte, set if it is in the range. count is 16, 32, 48 or 64. */
static inline uint64_t bytes_in_range(const char *start, size_t count, uint8_t first, uint8_t last)
{
	uint64_t bits = 0;
#pragma GCC unroll 4
	for (size_t at = 0; at < count; at += 16) {
		uint8_t __attribute__((vector_size(16))) bytes;
		memcpy(&bytes, start + at, sizeof(bytes));
		int8_t __attribute__((vector_size(16))) found =
			bytes - first <= (uint8_t)(last - first);
		for (size_t half = 0; half < 16; half += 8) {
			/* Each byte keeps a bit of its own, and the product adds them up. */
			uint64_t own = eight_bytes((const char *)&found + half) &
				       UINT64_C(0x8040201008040201);
			bits |= EACH_BYTE(own) >> 56 << (at + half);
		}
	}
	return bits;
}

/* Returns the value of 1 to 8 decimal digits. Eight bytes must be readable. */
static inline uint32_t bytes_to_decimal(const char *start, unsigned count)
{
	uint64_t digits = (eight_bytes(start) & EACH_BYTE(0x0f)) << (64 - 8 * count);
	/* Neighbours are joined into numbers of two digits, then of four, and then of eight. */
	digits = (digits * (10 << 8 | 1) >> 8) & UINT64_C(0x00ff00ff00ff00ff);
	digits = (digits * (100 << 16 | 1) >> 16) & UINT64_C(0x0000ffff0000ffff);
	return digits * (UINT64_C(10000) << 32 | 1) >> 32;
}
