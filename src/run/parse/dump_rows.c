/* The sections that are tables, such as GLOBAL_STATS, STACKTRACES, SPANS and HOLDERS. */
#include "base/bytes.h"
#include "run/parse/dump_sections.h"
#include "run/parse/packed.h"

static const struct {
	const char *name;
	size_t offset;
	bool is_optional;
} stats_rows[] = {
	{ "total", offsetof(dump_stats, total), false },
	{ "absent", offsetof(dump_stats, absent), true },
	{ "file-exec", offsetof(dump_stats, by_class[MAPPING_FILE_EXEC]), false },
	{ "file-nonexec", offsetof(dump_stats, by_class[MAPPING_FILE_NONEXEC]), false },
	{ "anonymous", offsetof(dump_stats, by_class[MAPPING_ANONYMOUS]), false },
	{ "stack", offsetof(dump_stats, by_class[MAPPING_STACK]), false },
	{ "other", offsetof(dump_stats, by_class[MAPPING_OTHER]), false },
	{ "nonprofiled-total", offsetof(dump_stats, nonprofiled_total), false },
	{ "nonprofiled-absent", offsetof(dump_stats, nonprofiled_absent), true },
	{ "nonprofiled-anonymous", offsetof(dump_stats, nonprofiled[MAPPING_ANONYMOUS]), false },
	{ "nonprofiled-file-exec", offsetof(dump_stats, nonprofiled[MAPPING_FILE_EXEC]), false },
	{ "nonprofiled-file-nonexec", offsetof(dump_stats, nonprofiled[MAPPING_FILE_NONEXEC]),
	  false },
	{ "nonprofiled-stack", offsetof(dump_stats, nonprofiled[MAPPING_STACK]), false },
	{ "nonprofiled-other", offsetof(dump_stats, nonprofiled[MAPPING_OTHER]), false },
	{ "profiled-mmap", offsetof(dump_stats, profiled_mmap), false },
	{ "profiled-malloc", offsetof(dump_stats, profiled_malloc), false },
};

const extent *dump_stats_find(const dump_stats *stats, const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(stats_rows); i++)
		if (g_str_equal(name, stats_rows[i].name))
			return (const extent *)((const char *)stats + stats_rows[i].offset);
	return NULL;
}

bool dump_read_stats(dump_parser *parser, GError **error)
{
	slice name = cursor_word(&parser->at);
	for (size_t i = 0; i < G_N_ELEMENTS(stats_rows); i++) {
		if (!slice_is(name, stats_rows[i].name))
			continue;
		parser->stats_seen |= 1U << i;
		char *stats = (char *)&parser->loaded->stats;
		return dump_read_extent(parser, (extent *)(stats + stats_rows[i].offset), error);
	}
	return true;
}

bool dump_check_stats(dump_parser *parser, GError **error)
{
	for (size_t i = 0; i < G_N_ELEMENTS(stats_rows); i++)
		if (!(parser->stats_seen & 1U << i) && !stats_rows[i].is_optional)
			return cursor_fail(&parser->at, error, "GLOBAL_STATS has no %s row",
					   stats_rows[i].name);

	dump *loaded = parser->loaded;
	if (!loaded->meta.format) {
		loaded->meta.total_bytes = loaded->stats.total.resident_bytes;
		loaded->meta.heap_bytes = loaded->stats.profiled_malloc.resident_bytes;
	}
	return true;
}

static inline bool read_count(dump_parser *parser, int64_t *count, GError **error)
{
	if (G_LIKELY(!cursor_at_line_end(&parser->at) && *parser->at.at != '-')) {
		uint64_t positive;
		if (!cursor_read_decimal(&parser->at, "a count", &positive, error))
			return false;
		*count = (int64_t)positive;
		return dump_count_amount(parser, positive, error);
	}
	return cursor_read_signed(&parser->at, "a count", count, error) &&
	       dump_count_amount(parser, ABS(*count), error);
}

static bool read_added_columns(dump_parser *parser, dump_row *row, GError **error)
{
	uint64_t *columns[] = { &row->slack_bytes,
				&row->error_bytes,
				&row->pooled.virtual_bytes,
				&row->pooled.resident_bytes,
				&row->live_sharing.shared_bytes,
				&row->live_sharing.share_bytes,
				&row->slack_sharing.shared_bytes,
				&row->slack_sharing.share_bytes };
	for (size_t i = 0; i < G_N_ELEMENTS(columns) && !cursor_at_line_end(&parser->at); i++)
		if (!dump_read_size(parser, columns[i], error))
			return false;
	return true;
}

/*
 * Reads a row up to its bucket id, if it has only spaces and short numbers, as nearly all have.
 * Otherwise it changes nothing and returns false. The numbers are found from masks of the whole
 * line, since a branch at the end of each would be mispredicted.
 */
static bool read_plain_row(dump_parser *parser, dump_row *row)
{
	enum {
		REACH_BYTES = 48,
		COLUMN_COUNT = 5
	};
	cursor *at = &parser->at;
	if (at->end - at->at < REACH_BYTES + 8)
		return false;
	uint64_t beyond = UINT64_MAX << MIN(at->line_end - at->at, REACH_BYTES);
	uint64_t digits = bytes_in_range(at->at, REACH_BYTES, '0', '9') & ~beyond;
	uint64_t others = ~(digits | bytes_in_range(at->at, REACH_BYTES, ' ', ' ') | beyond);
	uint64_t starts = digits & ~(digits << 1), ends = ~digits & digits << 1;
	uint64_t columns[COLUMN_COUNT];
	unsigned start = 0, end = 0, last_end = 0;
#pragma GCC unroll 5
	for (size_t i = 0; i < COLUMN_COUNT; i++, starts &= starts - 1, ends &= ends - 1) {
		if (!starts)
			return false;
		last_end = end;
		start = __builtin_ctzll(starts);
		end = __builtin_ctzll(ends);
		if (end - start > 8)
			return false;
		columns[i] = bytes_to_decimal(at->at + start, end - start);
	}
	uint64_t amount = columns[0] + columns[1] + columns[2] + columns[3];
	/* One @ stands alone before the id, and nothing else up to the byte after the id. */
	if (end == REACH_BYTES || start - last_end != 3 || at->at[start - 2] != '@' ||
	    others << (63 - end) != UINT64_C(1) << (start - 2) << (63 - end) ||
	    amount >= DUMP_SUM_LIMIT - parser->sum)
		return false;
	parser->sum += amount;
	row->live = (extent){ columns[0], columns[1] };
	row->allocations = (int64_t)columns[2];
	row->frees = (int64_t)columns[3];
	row->bucket_id = columns[4];
	for (at->at += end; !cursor_at_line_end(at) && cursor_is_blank(*at->at);)
		at->at++;
	return true;
}

static bool read_any_row(dump_parser *parser, dump_row *row, GError **error)
{
	return dump_read_extent(parser, &row->live, error) &&
	       read_count(parser, &row->allocations, error) &&
	       read_count(parser, &row->frees, error) && cursor_expect(&parser->at, "@", error) &&
	       cursor_read_decimal(&parser->at, "a bucket id", &row->bucket_id, error);
}

bool dump_read_row(dump_parser *parser, GError **error)
{
	cursor *at = &parser->at;
	if (*at->at == 'v' && cursor_accept(at, "virtual"))
		return true;

	static const dump_row empty;
	GArray *rows = g_array_append_val(parser->loaded->rows, empty);
	dump_row *row = &g_array_index(rows, dump_row, rows->len - 1);
	return (read_plain_row(parser, row) || read_any_row(parser, row, error)) &&
	       (!parser->loaded->meta.format || read_added_columns(parser, row, error));
}

static bool read_usual_share(dump_parser *parser, GError **error)
{
	parser->has_usual_share = true;
	return cursor_read_decimal(&parser->at, "a share", &parser->usual_share, error) &&
	       (parser->usual_share <= PACKED_SHARE_ONE ||
		cursor_fail(&parser->at, error, "the share is more than %d", PACKED_SHARE_ONE));
}

/* The two columns say how the sharing of so many resident bytes differs from the usual. */
static sharing small_sharing(const dump_parser *parser, uint64_t size_bytes,
			     const uint64_t columns[2])
{
	uint64_t unusual_bytes = MIN(columns[0], size_bytes);
	uint64_t shared_bytes = parser->usual_share ? size_bytes - unusual_bytes : unusual_bytes;
	uint64_t share_bytes = packed_usual_pss(shared_bytes, parser->usual_share) +
			       packed_to_difference(columns[1]);
	return (sharing){ shared_bytes, MIN(share_bytes, shared_bytes) };
}

bool dump_read_small_row(dump_parser *parser, GError **error)
{
	enum {
		VIRTUAL,
		SLACK,
		MORE_BLOCKS,
		FREES,
		ABSENT,
		SHARING,
		SLACK_SHARING = SHARING + 2,
		DEVIATION = SLACK_SHARING + 2,
		COLUMN_COUNT
	};
	if (!parser->has_usual_share)
		return read_usual_share(parser, error);
	cursor *at = &parser->at;
	uint64_t columns[COLUMN_COUNT] = { 0 };
	if (!packed_read_id(at, &parser->small_bucket_id, error))
		return false;
	for (size_t i = 0; i < COLUMN_COUNT && !cursor_at_line_end(at); i++)
		if (!packed_read_number(at, "a packed number", &columns[i], error) ||
		    !dump_count_amount(parser, columns[i], error))
			return false;
	if (columns[ABSENT] > columns[VIRTUAL])
		return cursor_fail(at, error, "more bytes are not resident than the row has");
	uint64_t resident_bytes = columns[VIRTUAL] - columns[ABSENT];
	dump_row row = {
		.bucket_id = parser->small_bucket_id,
		.live = { columns[VIRTUAL], resident_bytes },
		.allocations = (int64_t)(columns[MORE_BLOCKS] + 1 + columns[FREES]),
		.frees = (int64_t)columns[FREES],
		.slack_bytes = columns[SLACK],
		.error_bytes = columns[DEVIATION],
		.live_sharing = small_sharing(parser, resident_bytes, &columns[SHARING]),
		.slack_sharing = small_sharing(parser, columns[SLACK], &columns[SLACK_SHARING]),
	};
	parser->small_bytes += columns[VIRTUAL];
	g_array_append_val(parser->loaded->rows, row);
	/* The amounts that were worked out count towards the limit too, and are at most these. */
	return dump_count_amount(
		parser, 3 * resident_bytes + 2 * columns[SLACK] + columns[FREES] + 1, error);
}

bool dump_check_small_rows(dump_parser *parser, GError **error)
{
	GArray *rows = parser->loaded->rows;
	uint64_t stated_bytes = 0;
	for (size_t i = 0; i < rows->len; i++) {
		if (g_array_index(rows, dump_row, i).bucket_id == FORMAT_BUCKET_SMALL) {
			stated_bytes = g_array_index(rows, dump_row, i).live.virtual_bytes;
			g_array_remove_index_fast(rows, i);
			break;
		}
	}
	return parser->small_bytes == stated_bytes ||
	       cursor_fail(&parser->at, error,
			   "SMALL_ROWS adds up to %" G_GUINT64_FORMAT
			   " bytes, but its row in STACKTRACES has %" G_GUINT64_FORMAT,
			   parser->small_bytes, stated_bytes);
}

bool dump_read_spans(dump_parser *parser, GError **error)
{
	cursor *at = &parser->at;
	dump_span span = { 0 };
	if (!cursor_read_decimal(at, "a context", &span.context, error) ||
	    !cursor_read_decimal(at, "a count", &span.count, error))
		return false;
	uint64_t *times[] = { &span.total_nanoseconds, &span.running_nanoseconds,
			      &span.waiting_nanoseconds, &span.p99_nanoseconds,
			      &span.longest_nanoseconds };
	for (size_t i = 0; i < G_N_ELEMENTS(times); i++)
		if (!cursor_read_decimal(at, "a time", times[i], error))
			return false;
	if (!cursor_read_signed(at, "a size", &span.retained_bytes, error) ||
	    !dump_read_size(parser, &span.peak_rss_bytes, error))
		return false;
	span.has_peak_heap = !cursor_at_line_end(at);
	if (span.has_peak_heap && !cursor_read_decimal(at, "a size", &span.peak_heap_bytes, error))
		return false;
	g_array_append_val(parser->loaded->spans, span);
	return true;
}

bool dump_read_waits(dump_parser *parser, GError **error)
{
	cursor *at = &parser->at;
	dump_wait wait;
	if (!cursor_read_decimal(at, "a context", &wait.context, error) ||
	    !cursor_read_decimal(at, "a count", &wait.count, error) ||
	    !cursor_read_decimal(at, "a time", &wait.waiting_nanoseconds, error))
		return false;
	wait.cause = cursor_read_text(at, parser->loaded->strings);
	g_array_append_val(parser->loaded->waits, wait);
	return true;
}

bool dump_read_open_files(dump_parser *parser, GError **error)
{
	dump_open_file file;
	if (!dump_read_size(parser, &file.size_bytes, error) ||
	    !cursor_read_decimal(&parser->at, "a count", &file.count, error))
		return false;
	file.name = cursor_read_text(&parser->at, parser->loaded->strings);
	g_array_append_val(parser->loaded->open_files, file);
	return true;
}

bool dump_read_holders(dump_parser *parser, GError **error)
{
	cursor *at = &parser->at;
	dump_holding row = { 0 };
	if (!dump_read_size(parser, &row.size_bytes, error) ||
	    !cursor_read_decimal(at, "a count", &row.blocks, error) ||
	    !dump_count_amount(parser, row.blocks, error) ||
	    !cursor_read_decimal(at, "a bucket id", &row.bucket_id, error))
		return false;
	slice word = cursor_word(at);
	if (word.length == 0)
		return cursor_fail_expected(at, "a holder", word, error);
	g_autofree char *text = slice_copy(word);
	row.word = g_string_chunk_insert_const(parser->loaded->strings, text);
	if (slice_is(word, "stack"))
		row.thread = cursor_read_text(at, parser->loaded->strings);
	else if ((slice_is(word, "lost") || slice_is(word, "variable") ||
		  slice_is(word, "mapping")) &&
		 !cursor_read_decimal(at, "a bucket id", &row.holder_bucket_id, error))
		return false;
	g_array_append_val(parser->loaded->holdings, row);
	return true;
}
