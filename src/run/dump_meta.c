/* The META section. */
#include "run/dump_sections.h"

#include <time.h>

typedef enum {
	VALUE_NUMBER,
	VALUE_SIZE,
	VALUE_SECONDS,
	VALUE_TEXT,
} value_type;

static const struct {
	const char *key;
	value_type type;
	size_t offset;
} keys[] = {
	{ "Seconds:", VALUE_SECONDS, offsetof(dump_meta, age_seconds) },
	{ "DumpSeconds:", VALUE_SECONDS, offsetof(dump_meta, dump_seconds) },
	{ "TimedDumpSeconds:", VALUE_SECONDS, offsetof(dump_meta, timed_dump_seconds) },
	{ "Reason:", VALUE_TEXT, offsetof(dump_meta, reason) },
	{ "CommandLine:", VALUE_TEXT, offsetof(dump_meta, command_line) },
	{ "RunID:", VALUE_TEXT, offsetof(dump_meta, run_id) },
	{ "Allocator:", VALUE_TEXT, offsetof(dump_meta, allocator) },
	{ "Trouble:", VALUE_TEXT, offsetof(dump_meta, trouble) },
	{ "Pid:", VALUE_NUMBER, offsetof(dump_meta, pid) },
	{ "ParentPid:", VALUE_NUMBER, offsetof(dump_meta, parent_pid) },
	{ "PageSize:", VALUE_SIZE, offsetof(dump_meta, page_size_bytes) },
	{ "Total:", VALUE_SIZE, offsetof(dump_meta, total_bytes) },
	{ "Profiler:", VALUE_SIZE, offsetof(dump_meta, profiler_bytes) },
	{ "Heap:", VALUE_SIZE, offsetof(dump_meta, heap_bytes) },
	{ "Rss:", VALUE_SIZE, offsetof(dump_meta, rss_bytes) },
	{ "Swap:", VALUE_SIZE, offsetof(dump_meta, swap_bytes) },
	{ "SampleBytes:", VALUE_NUMBER, offsetof(dump_meta, sample_bytes) },
	{ "DroppedSlices:", VALUE_NUMBER, offsetof(dump_meta, dropped_slices) },
	{ "DroppedCheckpoints:", VALUE_NUMBER, offsetof(dump_meta, dropped_checkpoints) },
};

const char *dump_coverage_name(dump_coverage coverage)
{
	static const char *const names[] = { "unstated", "exact", "sampled", "partial", "none" };
	return names[coverage];
}

void dump_meta_clear(dump_meta *meta)
{
	g_free(meta->reason);
	g_free(meta->command_line);
	g_free(meta->run_id);
	g_free(meta->allocator);
	g_free(meta->trouble);
	*meta = (dump_meta){ 0 };
}

/* Rounds as a timespec does, so that Time gives the very number that the file's mtime would. */
static bool slice_to_seconds(slice text, double *seconds)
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

static bool slice_to_local_time(slice text, double *seconds)
{
	g_autofree char *copy = slice_copy(text);
	struct tm fields = { .tm_isdst = -1 };
	const char *rest = strptime(copy, "%Y/%m/%d %H:%M:%S", &fields);
	if (!rest || (*rest && *rest != '.'))
		return false;
	g_autofree char *fraction = g_strconcat("0", rest, NULL);
	if (!slice_to_seconds((slice){ fraction, strlen(fraction) }, seconds))
		return false;
	*seconds += (double)mktime(&fields);
	return true;
}

static bool read_time(cursor *at, dump_meta *meta, GError **error)
{
	slice text = cursor_rest(at);
	meta->has_time = slice_to_seconds(text, &meta->time_seconds) ||
			 slice_to_local_time(text, &meta->time_seconds);
	return meta->has_time || cursor_fail_expected(at, "a time", text, error);
}

static bool read_format(cursor *at, dump_meta *meta, GError **error)
{
	if (!cursor_read_decimal(at, "a version", &meta->format, error))
		return false;
	return meta->format <= FORMAT_VERSION ||
	       cursor_fail(at, error, "format %" G_GUINT64_FORMAT " needs a later dmprof",
			   meta->format);
}

static bool read_coverage(cursor *at, dump_meta *meta, GError **error)
{
	for (meta->coverage = COVERAGE_EXACT; meta->coverage <= COVERAGE_NONE; meta->coverage++)
		if (cursor_accept(at, dump_coverage_name(meta->coverage)))
			return true;
	return cursor_fail_expected(at, "exact, sampled, partial or none", cursor_word(at), error);
}

static bool read_value(dump_parser *parser, value_type type, void *field, GError **error)
{
	cursor *at = &parser->at;
	if (type == VALUE_SIZE)
		return dump_read_size(parser, field, error);
	if (type == VALUE_NUMBER)
		return cursor_read_decimal(at, "a number", field, error);
	if (type == VALUE_SECONDS) {
		slice word = cursor_word(at);
		return slice_to_seconds(word, field) ||
		       cursor_fail_expected(at, "seconds", word, error);
	}
	char **text = field;
	g_free(*text);
	*text = slice_unescape(cursor_rest(at));
	return true;
}

bool dump_read_meta(dump_parser *parser, GError **error)
{
	cursor *at = &parser->at;
	dump_meta *meta = &parser->loaded->meta;
	slice key = cursor_word(at);
	if (slice_is(key, "Format:"))
		return read_format(at, meta, error);
	if (slice_is(key, "Time:"))
		return read_time(at, meta, error);
	if (slice_is(key, "Coverage:"))
		return read_coverage(at, meta, error);
	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
		if (slice_is(key, keys[i].key))
			return read_value(parser, keys[i].type, (char *)meta + keys[i].offset,
					  error);
	return true;
}
