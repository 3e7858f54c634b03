/*
 * Reads a text file a line and a word at a time, without copying it.
 *
 * A file reads the same with a byte order mark, CRLF, blank lines, tabs for spaces, trailing
 * spaces, upper-case hexadecimal or no final line break. Errors name the file and the line.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define CURSOR_LINE_LIMIT_BYTES (1 << 20)

/* How much of the offending text an error quotes. */
#define CURSOR_QUOTED_LIMIT_BYTES 40

/* A borrowed run of bytes, with no terminating zero. */
typedef struct {
	const char *start;
	size_t length;
} slice;

static inline bool slice_is(slice text, const char *other)
{
	return text.length == strlen(other) && memcmp(text.start, other, text.length) == 0;
}

static inline char *slice_copy(slice text)
{
	return g_strndup(text.start, text.length);
}

/* Returns a terminated copy in which each \xHH, except \x00, is replaced by its byte. */
char *slice_unescape(slice text);

/* These return false unless all of text is one 64-bit number. Hexadecimal may start with 0x. */
bool slice_to_decimal(slice text, uint64_t *value);
bool slice_to_hexadecimal(slice text, uint64_t *value);

/* A position in a text. It owns nothing, so a copy can be used to look ahead. */
typedef struct {
	const char *path;
	size_t line;                 /* From 1. */
	const char *at, *line_end;   /* What is left of the line, with no blank at either end. */
	const char *next_line, *end; /* What is left of the file. */
	const char *zero_search_end; /* No zero byte comes before it. */
	bool line_is_terminated;     /* False for a last line with no line break. */
	bool line_is_indented;
	bool keeps_comments; /* Set it to have cursor_next_line stop at comments too. */
	const char *damage;  /* Why cursor_next_line stopped early, or NULL. */
} cursor;

/*
 * These return a cursor before the first line, and borrow their arguments. path is used only in
 * messages.
 */
cursor cursor_over(const char *path, GBytes *contents);
cursor cursor_over_memory(const char *path, const void *start, size_t size_bytes);
cursor cursor_over_text(const char *path, const char *text);

/*
 * Moves to the next line that is neither blank nor a comment (#). Returns false at the end, and at
 * a line that is too long or holds a zero byte: call cursor_finish after the loop to tell which.
 */
bool cursor_next_line(cursor *at);
bool cursor_finish(const cursor *at, GError **error);

static inline bool cursor_at_line_end(const cursor *at)
{
	return at->at == at->line_end;
}

/* These consume and return the next word, or the rest of the line. At its end, that is empty. */
slice cursor_word(cursor *at);
slice cursor_rest(cursor *at);

/* Consumes the rest of the line, and returns it unescaped and interned in strings. */
char *cursor_read_text(cursor *at, GStringChunk *strings);

/*
 * Consumes words and returns true if they come next, as whole words. A space in words matches any
 * run of blanks. cursor_expect() also sets an error if they do not.
 */
static inline bool cursor_accept(cursor *at, const char *words);
bool cursor_expect(cursor *at, const char *words, GError **error);

/* Each consumes one word as a number. what names it for errors, as in "a size". */
static inline bool cursor_read_decimal(cursor *at, const char *what, uint64_t *value,
				       GError **error);
bool cursor_read_signed(cursor *at, const char *what, int64_t *value, GError **error);
bool cursor_read_hexadecimal(cursor *at, const char *what, uint64_t *value, GError **error);

/* These set an error that starts with "PATH:LINE: ", and return false. */
bool cursor_fail(const cursor *at, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);
bool cursor_fail_expected(const cursor *at, const char *what, slice found, GError **error);

/* Private: the slow path of cursor_read_decimal(), for a word that may be bad or long. */
bool cursor_read_long_decimal(cursor *at, const char *what, uint64_t *value, GError **error);

static inline bool cursor_is_blank(char character)
{
	return character == ' ' || character == '\t';
}

static inline const char *cursor_skip_blanks(const char *at, const char *end)
{
	while (at < end && cursor_is_blank(*at))
		at++;
	return at;
}

/* Inline, so that a literal is compared without a loop. */
static inline bool cursor_accept(cursor *at, const char *words)
{
	const char *text = at->at;
	for (; *words; words++) {
		if (text == at->line_end ||
		    (*words == ' ' ? !cursor_is_blank(*text) : *text != *words))
			return false;
		text = *words == ' ' ? cursor_skip_blanks(text, at->line_end) : text + 1;
	}
	if (text < at->line_end && !cursor_is_blank(*text))
		return false;
	at->at = cursor_skip_blanks(text, at->line_end);
	return true;
}

/*
 * Private: these look at eight bytes at once, with the first as the lowest. The lengths of numbers
 * and of their padding are irregular, so a branch for each byte would often be mispredicted.
 */
#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

static inline uint64_t cursor_eight_bytes(const char *start)
{
	uint64_t bytes;
	memcpy(&bytes, start, sizeof(bytes));
	return GUINT64_FROM_LE(bytes);
}

/* Returns how many of the first bytes are zero, up to 7. */
static inline unsigned cursor_count_zeros(uint64_t bytes)
{
	return __builtin_ctzll(bytes | UINT64_C(1) << 63) / 8;
}

/* Reads up to 7 digits into value, and returns how many there were. */
static inline unsigned cursor_first_digits(const char *start, uint64_t *value)
{
	uint64_t digits = cursor_eight_bytes(start) ^ EACH_BYTE('0');
	unsigned count = cursor_count_zeros(((digits + EACH_BYTE(6)) | digits) & EACH_BYTE(0xf0));
	/* Neighbours are joined into numbers of two digits, then of four, and then of eight. */
	digits = digits << 8 << (56 - 8 * count);
	digits = (digits * 10 + (digits >> 8)) & UINT64_C(0x00ff00ff00ff00ff);
	digits = (digits * 100 + (digits >> 16)) & UINT64_C(0x0000ffff0000ffff);
	*value = (uint32_t)(digits * 10000 + (digits >> 32));
	return count;
}

/* Inline and in one pass, because most of a run's bytes go through here. */
__attribute__((always_inline)) static inline bool
cursor_read_decimal(cursor *at, const char *what, uint64_t *value, GError **error)
{
	const char *next = at->at, *end = at->line_end;
	uint64_t sum = 0;
	if (G_LIKELY(at->end - next >= 16)) {
		unsigned count = cursor_first_digits(next, &sum);
		if (G_LIKELY(count > 0 &&
			     (next + count == end || (next + count < end && next[count] == ' ')))) {
			next += count;
			next += cursor_count_zeros(cursor_eight_bytes(next) ^ EACH_BYTE(' '));
			at->at = cursor_skip_blanks(MIN(next, end), end);
			*value = sum;
			return true;
		}
	}
	return cursor_read_long_decimal(at, what, value, error);
}
