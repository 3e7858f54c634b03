#include "base/cursor.h"

#include "base/bytes.h"
#include "base/error.h"

char *slice_unescape(slice text)
{
	char *copy = g_malloc(text.length + 1), *out = copy;
	for (size_t i = 0; i < text.length; i++) {
		uint64_t byte;
		if (text.start[i] == '\\' && i + 3 < text.length && text.start[i + 1] == 'x' &&
		    slice_to_hexadecimal((slice){ text.start + i + 2, 2 }, &byte) && byte != 0) {
			*out++ = (char)byte;
			i += 3;
		} else {
			*out++ = text.start[i];
		}
	}
	*out = '\0';
	return copy;
}

bool slice_to_decimal(slice text, uint64_t *value)
{
	uint64_t sum = 0;
	for (size_t i = 0; i < text.length; i++) {
		unsigned digit = (unsigned char)text.start[i] - '0';
		if (digit > 9 || __builtin_mul_overflow(sum, 10, &sum) ||
		    __builtin_add_overflow(sum, digit, &sum))
			return false;
	}
	*value = sum;
	return text.length > 0;
}

/* One more than each digit's value, so that 0 marks the other bytes. */
static const uint8_t hexadecimal_digits[256] = {
	['0'] = 1,  ['1'] = 2,  ['2'] = 3,  ['3'] = 4,  ['4'] = 5,  ['5'] = 6,
	['6'] = 7,  ['7'] = 8,  ['8'] = 9,  ['9'] = 10, ['a'] = 11, ['b'] = 12,
	['c'] = 13, ['d'] = 14, ['e'] = 15, ['f'] = 16, ['A'] = 11, ['B'] = 12,
	['C'] = 13, ['D'] = 14, ['E'] = 15, ['F'] = 16,
};

static slice without_hexadecimal_prefix(slice text)
{
	if (text.length > 2 && text.start[0] == '0' && (text.start[1] | 0x20) == 'x')
		return (slice){ text.start + 2, text.length - 2 };
	return text;
}

bool slice_to_hexadecimal(slice text, uint64_t *value)
{
	text = without_hexadecimal_prefix(text);
	uint64_t sum = 0;
	for (size_t i = 0; i < text.length; i++) {
		unsigned digit = hexadecimal_digits[(unsigned char)text.start[i]];
		if (digit == 0 || sum >> 60)
			return false;
		sum = sum << 4 | (digit - 1);
	}
	*value = sum;
	return text.length > 0;
}

cursor cursor_over_memory(const char *path, const void *start, size_t size_bytes)
{
	const char *text = size_bytes ? start : "", *end = text + size_bytes;
	if (size_bytes >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0)
		text += 3;
	return (cursor){ .path = path,
			 .at = text,
			 .line_end = text,
			 .next_line = text,
			 .end = end,
			 .zero_search_end = text };
}

cursor cursor_over(const char *path, GBytes *contents)
{
	return cursor_over_memory(path, g_bytes_get_data(contents, NULL),
				  g_bytes_get_size(contents));
}

cursor cursor_over_text(const char *path, const char *text)
{
	return cursor_over_memory(path, text, strlen(text));
}

static inline const char *skip_blanks(const char *at, const char *end)
{
	while (at < end && cursor_is_blank(*at))
		at++;
	return at;
}

/* Searches some way ahead, since one call for many lines costs less than one for each. */
static bool has_zero_before(cursor *at, const char *end)
{
	if (end <= at->zero_search_end)
		return false;
	at->zero_search_end +=
		strnlen(at->zero_search_end, end - at->zero_search_end + MIN(at->end - end, 2048));
	return at->zero_search_end < end;
}

bool cursor_next_line(cursor *at)
{
	while (at->next_line < at->end && !at->damage) {
		const char *start = at->next_line;
		size_t reach = MIN((size_t)(at->end - start), CURSOR_LINE_LIMIT_BYTES + 1);
		const char *line_break = memchr(start, '\n', reach);
		const char *end = line_break ? line_break : start + reach;
		at->line++;
		at->line_is_terminated = line_break != NULL;
		at->next_line = line_break ? line_break + 1 : end;

		if (has_zero_before(at, end))
			at->damage = "a zero byte: the file is damaged, or is not UTF-8 text";
		else if (end - start > CURSOR_LINE_LIMIT_BYTES)
			at->damage = "the line is longer than the limit of 1 MiB";

		while (end > start && (cursor_is_blank(end[-1]) || end[-1] == '\r'))
			end--;
		at->at = start;
		/*
		 * Without a branch for each space, as the padding of a column is hard to predict.
		 */
		if (end - start > 8) {
			uint64_t others = eight_bytes(start) ^ EACH_BYTE(' ');
			at->at += others ? __builtin_ctzll(others) / 8 : 8;
		}
		at->at = skip_blanks(at->at, end);
		at->line_end = end;
		at->line_is_indented = at->at != start;
		if (at->at < end && (*at->at != '#' || at->keeps_comments) && !at->damage)
			return true;
	}
	at->at = at->line_end;
	return false;
}

bool cursor_finish(const cursor *at, GError **error)
{
	return !at->damage || cursor_fail(at, error, "%s", at->damage);
}

slice cursor_word(cursor *at)
{
	const char *start = at->at, *end = start;
	while (end < at->line_end && !cursor_is_blank(*end))
		end++;
	at->at = skip_blanks(end, at->line_end);
	return (slice){ start, end - start };
}

slice cursor_rest(cursor *at)
{
	slice rest = { at->at, at->line_end - at->at };
	at->at = at->line_end;
	return rest;
}

char *cursor_read_text(cursor *at, GStringChunk *strings)
{
	char *text = slice_unescape(cursor_rest(at));
	char *kept = g_string_chunk_insert_const(strings, text);
	g_free(text);
	return kept;
}

bool cursor_accept(cursor *at, const char *words)
{
	const char *text = at->at;
	for (; *words; words++) {
		if (text == at->line_end ||
		    (*words == ' ' ? !cursor_is_blank(*text) : *text != *words))
			return false;
		text = *words == ' ' ? skip_blanks(text, at->line_end) : text + 1;
	}
	if (text < at->line_end && !cursor_is_blank(*text))
		return false;
	at->at = skip_blanks(text, at->line_end);
	return true;
}

bool cursor_expect(cursor *at, const char *words, GError **error)
{
	if (cursor_accept(at, words))
		return true;
	g_autofree char *quoted = g_strdup_printf("\"%s\"", words);
	return cursor_fail_expected(at, quoted, cursor_word(at), error);
}

/* digits is the part of word that should have been digits of the class. */
static bool fail_number(const cursor *at, const char *what, slice word, slice digits,
			GAsciiType class, GError **error)
{
	size_t count = 0;
	while (count < digits.length && (g_ascii_table[(unsigned char)digits.start[count]] & class))
		count++;
	if (count == 0 || count < digits.length)
		return cursor_fail_expected(at, what, word, error);
	const char *article_end = strchr(what, ' ');
	return cursor_fail(at, error, "%s does not fit in 64 bits",
			   article_end ? article_end + 1 : what);
}

bool cursor_read_unusual_decimal(cursor *at, const char *what, uint64_t *value, GError **error)
{
	slice word = cursor_word(at);
	return slice_to_decimal(word, value) ||
	       fail_number(at, what, word, word, G_ASCII_DIGIT, error);
}

bool cursor_read_signed(cursor *at, const char *what, int64_t *value, GError **error)
{
	slice word = cursor_word(at);
	bool negative = word.length > 0 && word.start[0] == '-';
	slice digits = { word.start + negative, word.length - negative };
	uint64_t magnitude;
	if (!slice_to_decimal(digits, &magnitude) || magnitude > INT64_MAX)
		return fail_number(at, what, word, digits, G_ASCII_DIGIT, error);
	*value = negative ? -(int64_t)magnitude : (int64_t)magnitude;
	return true;
}

bool cursor_read_hexadecimal(cursor *at, const char *what, uint64_t *value, GError **error)
{
	/* Addresses are most of a .buckets file, so a good one is read in one pass. */
	const char *start =
		without_hexadecimal_prefix((slice){ at->at, at->line_end - at->at }).start;
	const char *next = start, *end = at->line_end;
	uint64_t sum = 0;
	for (unsigned digit; next < end && (digit = hexadecimal_digits[(unsigned char)*next]);
	     next++)
		sum = sum << 4 | (digit - 1);
	if (next > start && next - start <= 16 && (next == end || cursor_is_blank(*next))) {
		at->at = skip_blanks(next, end);
		*value = sum;
		return true;
	}

	slice word = cursor_word(at);
	return slice_to_hexadecimal(word, value) ||
	       fail_number(at, what, word, without_hexadecimal_prefix(word), G_ASCII_XDIGIT, error);
}

bool cursor_fail(const cursor *at, GError **error, const char *format, ...)
{
	va_list values;
	va_start(values, format);
	g_autofree char *cause = g_strdup_vprintf(format, values);
	va_end(values);

	g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "%s:%zu: %s", at->path, MAX(at->line, 1),
		    cause);
	return false;
}

bool cursor_fail_expected(const cursor *at, const char *what, slice found, GError **error)
{
	if (found.length == 0)
		return cursor_fail(at, error, "expected %s, found the end of the %s", what,
				   at->line_is_terminated ? "line" : "file, which is cut");
	return cursor_fail(at, error, "expected %s, found \"%.*s%s\"", what,
			   (int)MIN(found.length, CURSOR_QUOTED_LIMIT_BYTES), found.start,
			   found.length > CURSOR_QUOTED_LIMIT_BYTES ? "..." : "");
}
