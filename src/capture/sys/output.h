/* Formats text without stdio, into a buffer that drains to a descriptor or else cuts it short. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
	char *buffer;
	size_t capacity, length;
	int fd;    /* Negative for text that stays in the buffer. */
	int error; /* The first write's error number; nothing is written after it. */
} output;

#define OUTPUT_OVER(array) ((output){ .buffer = (array), .capacity = sizeof(array) - 1, .fd = -1 })

/*
 * The format takes:
 *   %s  a string                  %t  a string as a TEXT field of dmprof-dump(5)
 *   %u  a uint64_t, in decimal    %x  a uint64_t, in hexadecimal
 *   %i  an int64_t                %d  a uint32_t or a positive int
 * A width pads on the left: with zeros if it starts with one, and otherwise with spaces.
 */
void output_format(output *out, const char *format, ...);

void output_bytes(output *out, const char *bytes, size_t length);

/* The same as "%u" and "%x" after a prefix of up to 8 bytes, for loops over every frame. */
void output_decimal(output *out, const char *prefix, uint64_t value);
void output_hex(output *out, const char *prefix, uint64_t value);

/* Ends the text of an OUTPUT_OVER() and returns it. */
const char *output_string(output *out);

/* Returns the error number, or 0. */
int output_flush(output *out);

/* Reads digits in base 10 or 16 and moves past them. */
uint64_t text_read_number(const char **text, unsigned base);
