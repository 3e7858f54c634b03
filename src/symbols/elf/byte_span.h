/*
 * Reads binary data from its start. A read moves the span on, and past the end it gives zeros and
 * empty strings, so damaged data cannot lead it out of bounds.
 */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <string.h>

typedef struct {
	const uint8_t *at, *end;
} byte_span;

static inline byte_span span_over(const void *bytes, size_t size_bytes)
{
	const uint8_t *start = bytes ? bytes : (const void *)"";
	return (byte_span){ start, start + (bytes ? size_bytes : 0) };
}

static inline size_t span_size(byte_span span)
{
	return span.end - span.at;
}

static inline byte_span take_bytes(byte_span *span, uint64_t count)
{
	byte_span taken = { span->at, span->at + MIN(count, span_size(*span)) };
	span->at = taken.end;
	return taken;
}

/* Reads a little-endian number. */
static inline uint64_t take_fixed(byte_span *span, size_t size_bytes)
{
	uint64_t value = 0;
	for (size_t i = 0; i < size_bytes && i < sizeof(value) && span->at < span->end; i++)
		value |= (uint64_t)*span->at++ << (8 * i);
	return value;
}

static inline const char *take_string(byte_span *span)
{
	const uint8_t *end = span->at < span->end ? memchr(span->at, 0, span_size(*span)) : NULL;
	byte_span taken = take_bytes(span, (end ? end + 1 : span->end) - span->at);
	return end ? (const char *)taken.at : "";
}

static inline const char *string_at(byte_span section, uint64_t offset)
{
	take_bytes(&section, offset);
	return take_string(&section);
}

/* Appends a little-endian number of up to 8 bytes. */
static inline void append_fixed(GByteArray *bytes, uint64_t value, size_t size_bytes)
{
	uint64_t little = GUINT64_TO_LE(value);
	g_byte_array_append(bytes, (const uint8_t *)&little, size_bytes);
}

/* Appends text and its terminating zero. */
static inline void append_string(GByteArray *bytes, const char *text)
{
	g_byte_array_append(bytes, (const uint8_t *)text, strlen(text) + 1);
}
