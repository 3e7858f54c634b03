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
bool cursor_accept(cursor *at, const char *words);
bool cursor_expect(cursor *at, const char *words, GError **error);

/* Each consumes one word as a number. what names it for errors, as in "a size". */
static inline bool cursor_read_decimal(cursor *at, const char *what, uint64_t *value,
				       GError **error);
bool cursor_read_signed(cursor *at, const char *what, int64_t *value, GError **error);
bool cursor_read_hexadecimal(cursor *at, const char *what, uint64_t *value, GError **error);

/* These set an error that starts with "PATH:LINE: ", and return false. */
bool cursor_fail(const cursor *at, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);
bool cursor_fail_expected(const cursor *at, const char *what, slice found, GError **error);

/* Private: the slow path of cursor_read_decimal(), for a word that may be bad or too long. */
bool cursor_read_unusual_decimal(cursor *at, const char *what, uint64_t *value, GError **error);

static inline bool cursor_is_blank(char character)
{
	return character == ' ' || character == '\t';
}

/* Inline and in one pass, because most of a run's bytes go through here. */
static inline bool cursor_read_decimal(cursor *at, const char *what, uint64_t *value,
				       GError **error)
{
	const char *next = at->at, *end = at->line_end;
	uint64_t sum = 0;
	for (unsigned digit; next < end && (digit = (unsigned char)*next - '0') <= 9; next++)
		sum = sum * 10 + digit;
	if (G_UNLIKELY(next == at->at || next - at->at > 19 ||
		       (next < end && !cursor_is_blank(*next))))
		return cursor_read_unusual_decimal(at, what, value, error);
	while (next < end && cursor_is_blank(*next))
		next++;
	at->at = next;
	*value = sum;
	return true;
}
