/* Formats text without stdio or malloc, into a buffer that may be flushed to a descriptor. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
	char *buffer;
	size_t capacity, length;
	int fd;    /* If it is negative, the text stays in the buffer and is cut short to fit. */
	int error; /* The error number of the first failed write; nothing is written after it. */
	uint64_t written_bytes;
	uint64_t limit_bytes; /* Writing more than this fails with ENOSPC; 0 for no limit. */
} output;

/* An output that fills a char array, and leaves room for output_string() to end it. */
#define OUTPUT_OVER(array) ((output){ .buffer = (array), .capacity = sizeof(array) - 1, .fd = -1 })

/*
 * Like printf, for a subset of its formats: %s, and %d, %u and %x with or without the modifier l
 * or z. A width of up to 32 pads with spaces, and one of up to 16 that starts with 0 with zeros.
 */
__attribute__((format(printf, 2, 3))) void output_format(output *out, const char *format, ...);

void output_bytes(output *out, const char *bytes, size_t length);

/* Writes text with the escapes of a TEXT field in dmprof-dump(5), so that it fits on one line. */
void output_escaped(output *out, const char *text);

/* Writes prefix, the escaped text and a line break. */
void output_text_line(output *out, const char *prefix, const char *text);

/* Faster forms of "%s%lu" and "%s%lx", for a prefix of up to 8 bytes. */
void output_decimal(output *out, const char *prefix, uint64_t value);
void output_hex(output *out, const char *prefix, uint64_t value);

void output_character(output *out, char character);

/* Writes a number of a packed line; see format/packed.h. */
void output_packed(output *out, uint64_t value);

/* Ends the text of an OUTPUT_OVER() with a zero byte, and returns it. */
const char *output_string(output *out);

/* Writes out what is in the buffer. Returns the error number of any failed write so far, or 0. */
int output_flush(output *out);

/* Reads digits in base 10 or in lower-case base 16, and moves *text past them. No digits is 0. */
uint64_t text_read_number(const char **text, unsigned base);
