#include "run/parse/side_file.h"

#include "format/format.h"

static bool read_header(const side_file_format *format, cursor *at, GError **error)
{
	uint64_t version;
	if (!cursor_expect(at, format->header, error) ||
	    !cursor_read_decimal(at, "a version", &version, error))
		return false;
	return version <= (format->is_packed ? FORMAT_PACKED_VERSION : FORMAT_VERSION) ||
	       cursor_fail(at, error, "format %" G_GUINT64_FORMAT " needs a later dmprof", version);
}

bool side_file_parse(const side_file_format *format, void *target, cursor at, GError **error)
{
	bool has_header = false, has_end = false;
	while (cursor_next_line(&at) && (at.line_is_terminated || !format->is_growing)) {
		if (!has_header) {
			if (!read_header(format, &at, error))
				return false;
			has_header = true;
			continue;
		}
		slice word = cursor_word(&at);
		has_end = slice_is(word, "end");
		const side_file_reader *reader = format->readers;
		while (reader->word && !slice_is(word, reader->word))
			reader++;
		if (reader->word && !reader->read(target, &at, error))
			return false;
	}
	return cursor_finish(&at, error) &&
	       (has_end || format->has_no_end_line ||
		cursor_fail(&at, error, "the file is cut: it has no end line"));
}
