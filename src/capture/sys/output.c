#include "capture/sys/output.h"

#include "capture/sys/system.h"
#include "format/packed.h"

#include <stdarg.h>
#include <string.h>

enum {
	NUMBER_BYTES = 32
};

int output_flush(output *out)
{
	out->written_bytes += out->length;
	if (out->limit_bytes && out->written_bytes > out->limit_bytes && !out->error)
		out->error = ENOSPC;
	for (size_t done = 0; done < out->length && !out->error;) {
		long written =
			SYSTEM_CALL(SYS_write, out->fd, out->buffer + done, out->length - done);
		if (written >= 0)
			done += written;
		else if (written != -EINTR)
			out->error = (int)-written;
	}
	out->length = 0;
	return out->error;
}

void output_bytes(output *out, const char *bytes, size_t length)
{
	for (;;) {
		size_t fitting = smaller(length, out->capacity - out->length);
		memcpy(out->buffer + out->length, bytes, fitting);
		out->length += fitting;
		if (fitting == length || out->fd < 0)
			return;
		bytes += fitting;
		length -= fitting;
		output_flush(out);
	}
}

void output_character(output *out, char character)
{
	if (out->length < out->capacity)
		out->buffer[out->length++] = character;
	else
		output_bytes(out, &character, 1);
}

void output_packed(output *out, uint64_t value)
{
	for (; value >= PACKED_MORE; value >>= PACKED_DIGIT_BITS)
		output_character(out, PACKED_DIGITS[PACKED_MORE + value % PACKED_MORE]);
	output_character(out, PACKED_DIGITS[value]);
}

const char *output_string(output *out)
{
	out->buffer[out->length] = '\0';
	return out->buffer;
}

/* Writes backwards from end, and returns the first digit. */
static inline char *write_digits(char *end, uint64_t value, unsigned base)
{
	do
		*--end = "0123456789abcdef"[value % base];
	while (value /= base);
	return end;
}

static inline void put_prefixed(output *out, const char *prefix, uint64_t value, unsigned base)
{
	char text[NUMBER_BYTES * 2];
	char *end = text + NUMBER_BYTES;
	char *start = write_digits(end, value, base);
	size_t prefix_length = 0;
	while (prefix[prefix_length])
		prefix_length++;
	while (prefix_length)
		*--start = prefix[--prefix_length];

	if (out->capacity - out->length < NUMBER_BYTES) {
		output_bytes(out, start, end - start);
		return;
	}
	/* A copy of fixed size is two instructions. */
	memcpy(out->buffer + out->length, start, NUMBER_BYTES);
	out->length += end - start;
}

void output_decimal(output *out, const char *prefix, uint64_t value)
{
	put_prefixed(out, prefix, value, 10);
}

void output_hex(output *out, const char *prefix, uint64_t value)
{
	put_prefixed(out, prefix, value, 16);
}

static void put_padded(output *out, const char *text, size_t length, size_t width, char padding)
{
	static const char spaces[] = "                                ",
			  zeros[] = "0000000000000000";
	if (width > length)
		output_bytes(out, padding == '0' ? zeros : spaces, width - length);
	output_bytes(out, text, length);
}

static void put_number(output *out, uint64_t value, bool is_hex, size_t width, char padding)
{
	char text[NUMBER_BYTES];
	char *end = text + sizeof(text);
	char *start = is_hex ? write_digits(end, value, 16) : write_digits(end, value, 10);
	put_padded(out, start, end - start, width, padding);
}

static void put_signed(output *out, int64_t value, size_t width, char padding)
{
	char text[NUMBER_BYTES];
	char *end = text + sizeof(text);
	char *start = write_digits(end, value < 0 ? -(uint64_t)value : (uint64_t)value, 10);
	/* The sign goes before zeros, and after spaces. */
	if (value < 0 && padding == '0') {
		output_bytes(out, "-", 1);
		width -= width > 0;
	} else if (value < 0) {
		*--start = '-';
	}
	put_padded(out, start, end - start, width, padding);
}

void output_escaped(output *out, const char *text)
{
	const char *plain = text, *at = text;
	for (; *at; at++) {
		unsigned char byte = *at;
		bool is_outer_space = byte == ' ' && (at == text || !at[1]);
		if (byte >= ' ' && byte != 0x7f && byte != '\\' && !is_outer_space)
			continue;
		output_bytes(out, plain, at - plain);
		output_bytes(out, "\\x", 2);
		put_number(out, byte, true, 2, '0');
		plain = at + 1;
	}
	output_bytes(out, plain, at - plain);
}

void output_text_line(output *out, const char *prefix, const char *text)
{
	output_bytes(out, prefix, strlen(prefix));
	output_escaped(out, text);
	output_bytes(out, "\n", 1);
}

void output_format(output *out, const char *format, ...)
{
	va_list values;
	va_start(values, format);
	for (;;) {
		const char *mark = strchrnul(format, '%');
		output_bytes(out, format, mark - format);
		if (!*mark)
			break;
		format = mark + 1;
		char padding = *format == '0' ? '0' : ' ';
		size_t width = text_read_number(&format, 10);
		bool is_long = *format == 'l' || *format == 'z';
		format += is_long;
		char conversion = *format++;
		if (conversion == 's') {
			const char *text = va_arg(values, const char *);
			put_padded(out, text, strlen(text), width, padding);
		} else if (conversion == 'd') {
			int64_t value = is_long ? va_arg(values, long) : va_arg(values, int);
			put_signed(out, value, width, padding);
		} else {
			uint64_t value =
				is_long ? va_arg(values, unsigned long) : va_arg(values, unsigned);
			put_number(out, value, conversion == 'x', width, padding);
		}
	}
	va_end(values);
}

uint64_t text_read_number(const char **text, unsigned base)
{
	uint64_t value = 0;
	for (;; ++*text) {
		char digit = **text;
		if (digit >= '0' && digit <= '9')
			value = value * base + (digit - '0');
		else if (base == 16 && digit >= 'a' && digit <= 'f')
			value = value * base + (digit - 'a' + 10);
		else
			return value;
	}
}
