#include "run/process/merged.h"

#include "base/error.h"
#include "base/files.h"

#define PART_MARK "# part "

bool merged_run_is_thinned(const process *found)
{
	g_autofree char *path = g_strconcat(found->prefix, THINNED_SUFFIX, NULL);
	return g_file_test(path, G_FILE_TEST_EXISTS);
}

static bool starts_with(slice text, const char *prefix)
{
	return text.length >= strlen(prefix) && memcmp(text.start, prefix, strlen(prefix)) == 0;
}

/* Takes the first line, with its newline, off the text. */
static slice take_line(slice *text)
{
	const char *end = memchr(text->start, '\n', text->length);
	slice line = { text->start, end ? (size_t)(end + 1 - text->start) : text->length };
	*text = (slice){ text->start + line.length, text->length - line.length };
	return line;
}

/* Returns the number after the prefix of a whole line, or UINT64_MAX if it has none. */
static uint64_t number_after(slice line, const char *prefix)
{
	if (!starts_with(line, prefix) || line.start[line.length - 1] != '\n')
		return UINT64_MAX;
	return g_ascii_strtoull(line.start + strlen(prefix), NULL, 10);
}

static slice slice_of_bytes(GBytes *contents)
{
	return (slice){ g_bytes_get_data(contents, NULL), g_bytes_get_size(contents) };
}

GBytes *merged_parts_from(GBytes *contents, uint64_t first_number)
{
	slice all = slice_of_bytes(contents), rest = all;
	while (starts_with(all, PART_MARK) && rest.length) {
		slice line = take_line(&rest);
		uint64_t number = number_after(line, PART_MARK);
		if (number != UINT64_MAX && number >= first_number)
			return g_bytes_new_from_bytes(contents, line.start - all.start,
						      line.length + rest.length);
	}
	return g_bytes_ref(contents);
}

GBytes *merged_parts_until(GBytes *contents, uint64_t last_number)
{
	g_autoptr(GBytes) later = merged_parts_from(contents, last_number + 1);
	return g_bytes_new_from_bytes(contents, 0,
				      g_bytes_get_size(contents) - g_bytes_get_size(later));
}

/* Drops each total that a later one replaces, and then each part but the last that says nothing. */
static GString *compact(slice all)
{
	g_autoptr(GHashTable) last_totals = g_hash_table_new(NULL, NULL);
	for (slice rest = all; rest.length;) {
		slice line = take_line(&rest);
		g_hash_table_insert(last_totals, GSIZE_TO_POINTER(number_after(line, "a ")),
				    (void *)line.start);
	}
	GString *kept = g_string_new(NULL);
	size_t part_start = 0, line_count = 0;
	for (slice rest = all; rest.length;) {
		slice line = take_line(&rest);
		uint64_t bucket = number_after(line, "a ");
		if (bucket != UINT64_MAX &&
		    g_hash_table_lookup(last_totals, GSIZE_TO_POINTER(bucket)) != line.start)
			continue;
		if (starts_with(line, PART_MARK)) {
			/* These are the mark, the header and the end line. */
			if (line_count <= 3)
				g_string_truncate(kept, part_start);
			part_start = kept->len;
			line_count = 0;
		}
		g_string_append_len(kept, line.start, (gssize)line.length);
		line_count++;
	}
	return kept;
}

/* Chromium's analyzer allows no comments in .buckets, and a bucket may well be listed twice. */
static bool join_sort(const process *found, const char *suffix, const uint64_t *numbers,
		      size_t count, GError **error)
{
	bool has_parts = !g_str_equal(suffix, "buckets");
	g_autoptr(GString) joined = g_string_new(NULL);
	uint64_t first_unread = 0;
	file_user owner = { 0 };
	for (size_t i = 0; i < count; i++) {
		g_autofree char *path = process_numbered_path(found, numbers[i], suffix);
		if (i + 1 < count && !g_file_test(path, G_FILE_TEST_EXISTS))
			continue;
		uid_t earlier_uid = owner.uid;
		g_autoptr(GBytes) contents = file_read_owned(path, &owner, error);
		if (!contents)
			return false;
		/* One user's text must not come to pass for another's, nor be given to another. */
		if (first_unread && owner.uid != earlier_uid) {
			g_set_error(error, DMPROF_ERROR, ERROR_INPUT,
				    "%s: the files before it have another owner", path);
			return false;
		}
		g_autoptr(GBytes) unread = merged_parts_from(contents, first_unread);
		slice text = slice_of_bytes(unread);
		if (has_parts && !starts_with(text, PART_MARK))
			g_string_append_printf(joined, PART_MARK "%" G_GUINT64_FORMAT "\n",
					       numbers[i]);
		g_string_append_len(joined, text.start, (gssize)text.length);
		first_unread = numbers[i] + 1;
	}
	g_autoptr(GString) kept = compact((slice){ joined->str, joined->len });
	g_autofree char *last = process_numbered_path(found, numbers[count - 1], suffix);
	if (!file_replace_for(&owner, last, kept->str, kept->len, error))
		return false;
	for (size_t i = 0; i + 1 < count; i++) {
		g_autofree char *path = process_numbered_path(found, numbers[i], suffix);
		file_remove(path);
	}
	return true;
}

bool merged_join(const process *found, const uint64_t *numbers, size_t count, GError **error)
{
	return join_sort(found, "buckets", numbers, count, error) &&
	       join_sort(found, "names", numbers, count, error) &&
	       join_sort(found, "stacks", numbers, count, error);
}
