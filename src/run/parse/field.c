#include "run/parse/field.h"

const field_layout *field_find(const field_layout *table, slice key)
{
	for (; table->key; table++)
		if (slice_is(key, table->key))
			return table;
	return NULL;
}

/* Rounds as a timespec does, so that Time gives the very number that the file's mtime would. */
bool field_parse_seconds(slice text, double *seconds)
{
	const char *point = memchr(text.start, '.', text.length), *end = text.start + text.length;
	uint64_t whole, nanoseconds = 0;
	if (!slice_to_decimal((slice){ text.start, (point ? point : end) - text.start }, &whole) ||
	    whole >> 37)
		return false;
	uint64_t weight = 100000000;
	for (const char *digit = point ? point + 1 : end; digit < end; digit++, weight /= 10) {
		if (!g_ascii_isdigit(*digit))
			return false;
		nanoseconds += weight * (*digit - '0');
	}
	*seconds = (double)whole + 1e-9 * (double)nanoseconds;
	return true;
}

bool field_read(cursor *at, const field_layout *field, void *record, GError **error)
{
	void *value = (char *)record + field->offset;
	if (field->type == FIELD_NUMBER || field->type == FIELD_SIZE)
		return cursor_read_decimal(at, field->type == FIELD_SIZE ? "a size" : "a number",
					   value, error);
	if (field->type == FIELD_SECONDS) {
		slice word = cursor_word(at);
		return field_parse_seconds(word, value) ||
		       cursor_fail_expected(at, "seconds", word, error);
	}
	char **text = value;
	g_free(*text);
	*text = slice_unescape(cursor_rest(at));
	return true;
}
