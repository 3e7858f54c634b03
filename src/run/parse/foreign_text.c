#include "run/parse/foreign_text.h"

#include "base/error.h"
#include "run/parse/buckets.h"
#include "run/parse/foreign_text_maps.h"
#include "run/parse/foreign_text_names.h"

#include <math.h>

#define JEMALLOC_PREFIX "heap_v2/"
#define SYMBOLS_HEADING "--- symbol"
#define MAPS_HEADING "MAPPED_LIBRARIES:"
#define PPROF_MAPS_HEADING "--- Memory map: ---"

static bool next_starts_with(const cursor *at, const char *prefix)
{
	size_t length = strlen(prefix);
	return (size_t)(at->line_end - at->at) >= length && memcmp(at->at, prefix, length) == 0;
}

/* Moves past the %warn lines that gperftools may put first, and appends their text to warning. */
static void skip_warnings(cursor *at, GString *warning)
{
	while (next_starts_with(at, "%")) {
		cursor_word(at);
		slice text = cursor_rest(at);
		if (warning && text.length > 0)
			g_string_append_printf(warning, "%s%.*s", warning->len ? " " : "",
					       (int)text.length, text.start);
		cursor_next_line(at);
	}
}

bool text_profile_recognize(cursor at)
{
	cursor_next_line(&at);
	skip_warnings(&at, NULL);
	return next_starts_with(&at, JEMALLOC_PREFIX) || cursor_accept(&at, SYMBOLS_HEADING) ||
	       (cursor_accept(&at, "heap profile:") && !cursor_at_line_end(&at) &&
		g_ascii_isdigit(*at.at));
}

static void skip(cursor *at, size_t length)
{
	at->at += length;
	while (!cursor_at_line_end(at) && cursor_is_blank(*at->at))
		at->at++;
}

/* Marks touch the numbers beside them wherever those fill their columns. */
static bool expect_mark(cursor *at, const char *mark, GError **error)
{
	if (!next_starts_with(at, mark))
		return cursor_expect(at, mark, error);
	skip(at, strlen(mark));
	return true;
}

static bool read_number(cursor *at, const char *what, uint64_t *value, GError **error)
{
	cursor number = *at;
	number.line_end = at->at;
	while (number.line_end < at->line_end && !strchr(" \t:[]", *number.line_end))
		number.line_end++;
	if (cursor_at_line_end(&number))
		return cursor_fail_expected(at, what, cursor_word(at), error);
	skip(at, number.line_end - at->at);
	return cursor_read_decimal(&number, what, value, error);
}

static bool read_amount(cursor *at, foreign_amount *amount, GError **error)
{
	return read_number(at, "a count", &amount->blocks, error) && expect_mark(at, ":", error) &&
	       read_number(at, "a size", &amount->bytes, error);
}

/* BLOCKS: BYTES [BLOCKS: BYTES] */
static bool read_amounts(cursor *at, foreign_stack *stack, GError **error)
{
	return read_amount(at, &stack->live, error) && expect_mark(at, "[", error) &&
	       read_amount(at, &stack->allocated, error) && expect_mark(at, "]", error);
}

/* Reads the sampling interval that follows prefix, which the cursor is at. */
static bool read_interval(cursor *at, const char *prefix, dump_meta *meta, GError **error)
{
	skip(at, strlen(prefix));
	return cursor_read_decimal(at, "a sampling interval", &meta->sample_bytes, error);
}

static bool is_go(const dump *loaded)
{
	return g_str_equal(loaded->meta.other_profiler, "Go");
}

static bool scale_number(dump_parser *parser, uint64_t *number, double chance, GError **error)
{
	/* Go's pprof rounds down, and its totals are the ones that people compare with. */
	double rounding = is_go(parser->loaded) ? 0 : 0.5;
	if (chance < 1)
		*number =
			(uint64_t)MIN((double)*number / chance + rounding, (double)DUMP_SUM_LIMIT);
	return dump_count_amount(parser, *number, error);
}

static bool scale_amount(dump_parser *parser, foreign_amount *amount, GError **error)
{
	double chance = foreign_chance_of_sample(*amount, parser->loaded->meta.sample_bytes);
	return scale_number(parser, &amount->blocks, chance, error) &&
	       scale_number(parser, &amount->bytes, chance, error);
}

static bool add_stack(dump_parser *parser, foreign_stack stack, GError **error)
{
	double chance = foreign_chance_of_sample(stack.live, parser->loaded->meta.sample_bytes);
	if (chance < 1)
		stack.variance = pow((double)stack.live.bytes / chance, 2) * (1 - chance) /
				 (double)stack.live.blocks;
	if (!scale_amount(parser, &stack.live, error) ||
	    !scale_amount(parser, &stack.allocated, error))
		return false;
	g_array_append_val(parser->loaded->foreign->stacks, stack);
	return true;
}

static bool read_frames(dump_parser *parser, foreign_stack *stack, GError **error)
{
	cursor *at = &parser->at;
	GArray *addresses = parser->loaded->foreign->addresses;
	if (!cursor_expect(at, "@", error))
		return false;
	for (stack->first_address = addresses->len; !cursor_at_line_end(at); stack->depth++) {
		uint64_t address;
		if (!buckets_read_frame(at, stack->depth, &address, error))
			return false;
		g_array_append_val(addresses, address);
	}
	return true;
}

/* Moves to the next line before the mappings. Sets an error if it is false for another cause. */
static bool next_stack_line(dump_parser *parser, GError **error)
{
	cursor *at = &parser->at;
	if (cursor_next_line(at))
		return !cursor_accept(at, MAPS_HEADING) && !cursor_accept(at, PPROF_MAPS_HEADING);
	/* Go writes no mappings. */
	if (cursor_finish(at, error) && !is_go(parser->loaded))
		g_set_error(error, DMPROF_ERROR, ERROR_CUT,
			    "%s:%zu: the dump is cut: it has no " MAPS_HEADING " line", at->path,
			    at->line);
	return false;
}

static void report_missing_rows(dump *loaded, uint64_t listed_bytes, const foreign_stack *header)
{
	loaded->meta.trouble =
		g_strdup_printf("the profile lists the stacks of only %" G_GUINT64_FORMAT
				" of its %" G_GUINT64_FORMAT " live bytes",
				listed_bytes, header->live.bytes);
}

/*
 * With HEAP_PROFILE_MMAP, rows of mappings come first, and nothing marks them but that the header
 * counts only the rest. gperftools also drops the last rows where its buffer is full.
 */
static void compare_with_header(dump *loaded, const foreign_stack *header)
{
	const foreign_profile *contents = loaded->foreign;
	uint64_t blocks = 0, live_bytes = 0;
	size_t first = contents->stacks->len;
	while (first > 0 && blocks < header->allocated.blocks) {
		blocks += foreign_stack_at(contents, --first)->allocated.blocks;
		live_bytes += foreign_stack_at(contents, first)->live.bytes;
	}
	if (blocks == header->allocated.blocks && live_bytes == header->live.bytes) {
		for (size_t i = 0; i < first; i++)
			foreign_stack_at(contents, i)->is_mmap = true;
	} else if (first == 0 && live_bytes < header->live.bytes) {
		report_missing_rows(loaded, live_bytes, header);
	}
}

/* What the first line's last word says of the rows. */
typedef enum {
	ROWS_EXACT,
	ROWS_SAMPLED,
	ROWS_GROWTH,
} row_meaning;

static bool read_meaning(cursor *at, dump_meta *meta, row_meaning *meaning, GError **error)
{
	*meaning = ROWS_SAMPLED;
	if (next_starts_with(at, "heap_v2/"))
		return read_interval(at, "heap_v2/", meta, error);
	if (next_starts_with(at, "heapz_v2/"))
		return read_interval(at, "heapz_v2/", meta, error);
	if (next_starts_with(at, "heap/")) {
		if (!read_interval(at, "heap/", meta, error))
			return false;
		/* Go prints twice its interval, and samples every block at an interval of 1. */
		meta->sample_bytes = meta->sample_bytes / 2 > 1 ? meta->sample_bytes / 2 : 0;
		meta->other_profiler = "Go";
		g_clear_pointer(&meta->allocator, g_free);
		return true;
	}
	*meaning = cursor_accept(at, "growth") || cursor_accept(at, "growthz") ? ROWS_GROWTH
									       : ROWS_EXACT;
	return *meaning == ROWS_GROWTH || cursor_accept(at, "heapprofile") ||
	       cursor_fail_expected(at, "heapprofile, growth, heap/N, heap_v2/N or heapz_v2/N",
				    cursor_word(at), error);
}

/* gperftools' layout, which Go's text profiles have too. */
static bool read_gperftools(dump_parser *parser, GError **error)
{
	cursor *at = &parser->at;
	dump *loaded = parser->loaded;
	foreign_stack header = { 0 };
	row_meaning meaning;
	if (!read_amounts(at, &header, error) || !cursor_expect(at, "@", error) ||
	    !read_meaning(at, &loaded->meta, &meaning, error))
		return false;

	uint64_t listed_bytes = 0;
	while (next_stack_line(parser, error)) {
		foreign_stack stack = { 0 };
		if (!read_amounts(at, &stack, error) || !read_frames(parser, &stack, error))
			return false;
		if (is_go(loaded))
			text_names_read_go(loaded->foreign, at, &stack);
		listed_bytes += stack.live.bytes;
		if (!add_stack(parser, stack, error))
			return false;
	}
	if (*error)
		return false;
	if (meaning == ROWS_EXACT)
		compare_with_header(loaded, &header);
	else if (meaning == ROWS_GROWTH)
		loaded->meta.trouble =
			g_strdup("this is a growth profile: it lists the stacks that made the heap "
				 "grow, whether or not their blocks are still live");
	else if (is_go(loaded) && listed_bytes < header.live.bytes)
		report_missing_rows(loaded, listed_bytes, &header);
	loaded->meta.lacks_live_data = meaning != ROWS_EXACT && loaded->meta.trouble;
	return true;
}

/* A stack's line is followed by its sums, and then by each thread's share of them. */
static bool read_jemalloc(dump_parser *parser, GError **error)
{
	cursor *at = &parser->at;
	if (!read_interval(at, JEMALLOC_PREFIX, &parser->loaded->meta, error))
		return false;
	while (next_stack_line(parser, error)) {
		foreign_stack stack = { 0 };
		/* ClickHouse's jemalloc adds lines about fragmentation, which jeprof skips too. */
		if (cursor_accept(at, "f:") || cursor_accept(at, "frag_util:"))
			continue;
		if (*at->at == 't') {
			uint64_t thread;
			skip(at, 1);
			if (!cursor_accept(at, "*:") &&
			    !(read_number(at, "a thread", &thread, error) &&
			      expect_mark(at, ":", error)))
				return false;
			if (!read_amounts(at, &stack, error))
				return false;
			continue;
		}
		if (!read_frames(parser, &stack, error))
			return false;
		if (!next_stack_line(parser, error))
			return !*error && cursor_fail(at, error, "the last stack has no t*: line");
		if (!cursor_expect(at, "t*:", error) || !read_amounts(at, &stack, error) ||
		    !add_stack(parser, stack, error))
			return false;
	}
	return !*error;
}

static bool read_stacks(dump_parser *parser, GError **error)
{
	cursor *at = &parser->at;
	dump_meta *meta = &parser->loaded->meta;
	bool is_jemalloc = next_starts_with(at, JEMALLOC_PREFIX);
	meta->other_profiler = is_jemalloc ? "jemalloc" : "gperftools";
	meta->allocator = g_strdup(is_jemalloc ? "jemalloc" : "tcmalloc");
	if (is_jemalloc)
		return read_jemalloc(parser, error);
	return cursor_expect(at, "heap profile:", error) && read_gperftools(parser, error);
}

bool text_profile_read(dump_parser *parser, GError **error)
{
	cursor *at = &parser->at;
	dump *loaded = parser->loaded;
	foreign_begin(loaded);
	g_autoptr(GHashTable) symbols = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(GString) warning = g_string_new(NULL);
	cursor_next_line(at);
	skip_warnings(at, warning);
	if (cursor_accept(at, SYMBOLS_HEADING) && !text_names_read_symbols(at, symbols, error))
		return false;
	skip_warnings(at, warning);
	if (!read_stacks(parser, error) || !text_maps_read(at, loaded->foreign, error))
		return false;

	if (loaded->meta.sample_bytes > 1)
		loaded->meta.coverage = COVERAGE_SAMPLED;
	if (warning->len > 0 && !loaded->meta.trouble) {
		loaded->meta.trouble = g_strdup(warning->str);
		loaded->meta.lacks_live_data = loaded->foreign->stacks->len == 0;
	}
	text_names_apply_symbols(loaded->foreign, symbols);
	foreign_build_rows(loaded);
	return true;
}
