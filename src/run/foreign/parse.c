/* The text of gperftools' and jemalloc's profiles. */
#include "base/error.h"
#include "run/buckets.h"
#include "run/dump_sections.h"
#include "run/foreign/foreign.h"
#include "run/maps.h"

#include <math.h>

#define SAMPLED_PREFIX "heap_v2/"
#define MAPS_HEADING "MAPPED_LIBRARIES:"

static bool next_starts_with(const cursor *at, const char *prefix)
{
	size_t length = strlen(prefix);
	return (size_t)(at->line_end - at->at) >= length && memcmp(at->at, prefix, length) == 0;
}

const char *foreign_recognize(cursor at)
{
	if (!cursor_next_line(&at))
		return NULL;
	if (next_starts_with(&at, SAMPLED_PREFIX))
		return "jemalloc";
	bool has_counts = cursor_accept(&at, "heap profile:") && !cursor_at_line_end(&at) &&
			  g_ascii_isdigit(*at.at);
	return has_counts ? "gperftools" : NULL;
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

static bool read_rate(cursor *at, dump_meta *meta, GError **error)
{
	skip(at, strlen(SAMPLED_PREFIX));
	if (!cursor_read_decimal(at, "a sampling interval", &meta->sample_bytes, error))
		return false;
	if (meta->sample_bytes > 1)
		meta->coverage = COVERAGE_SAMPLED;
	return true;
}

/* The chance that a block of this amount's mean size was sampled. */
static double chance_of_sample(foreign_amount sampled, uint64_t interval_bytes)
{
	if (!interval_bytes || !sampled.blocks || !sampled.bytes)
		return 1;
	return -expm1(-(double)sampled.bytes / (double)sampled.blocks / (double)interval_bytes);
}

static bool scale_number(dump_parser *parser, uint64_t *number, double chance, GError **error)
{
	if (chance < 1)
		*number = (uint64_t)MIN((double)*number / chance + 0.5, (double)DUMP_SUM_LIMIT);
	return dump_count_amount(parser, *number, error);
}

static bool scale_amount(dump_parser *parser, foreign_amount *amount, GError **error)
{
	double chance = chance_of_sample(*amount, parser->loaded->meta.sample_bytes);
	return scale_number(parser, &amount->blocks, chance, error) &&
	       scale_number(parser, &amount->bytes, chance, error);
}

static bool add_stack(dump_parser *parser, foreign_stack stack, GError **error)
{
	double chance = chance_of_sample(stack.live, parser->loaded->meta.sample_bytes);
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
static bool next_stack_line(cursor *at, GError **error)
{
	if (cursor_next_line(at))
		return !cursor_accept(at, MAPS_HEADING);
	if (cursor_finish(at, error))
		g_set_error(error, DMPROF_ERROR, ERROR_CUT,
			    "%s:%zu: the dump is cut: it has no " MAPS_HEADING " line", at->path,
			    at->line);
	return false;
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
		loaded->meta.trouble = g_strdup_printf("the profile lists the stacks of only "
						       "%" G_GUINT64_FORMAT
						       " of its %" G_GUINT64_FORMAT " live bytes",
						       live_bytes, header->live.bytes);
	}
}

static bool read_gperftools(dump_parser *parser, GError **error)
{
	cursor *at = &parser->at;
	foreign_stack header = { 0 };
	if (!read_amounts(at, &header, error) || !cursor_expect(at, "@", error))
		return false;
	bool is_sampled = next_starts_with(at, SAMPLED_PREFIX);
	if (is_sampled && !read_rate(at, &parser->loaded->meta, error))
		return false;
	if (!is_sampled && !cursor_accept(at, "heapprofile"))
		return cursor_fail_expected(at, "heapprofile or heap_v2", cursor_word(at), error);

	while (next_stack_line(at, error)) {
		foreign_stack stack = { 0 };
		if (!read_amounts(at, &stack, error) || !read_frames(parser, &stack, error) ||
		    !add_stack(parser, stack, error))
			return false;
	}
	if (!is_sampled && !*error)
		compare_with_header(parser->loaded, &header);
	return !*error;
}

/* A stack's line is followed by its sums, and then by each thread's share of them. */
static bool read_jemalloc(dump_parser *parser, GError **error)
{
	cursor *at = &parser->at;
	if (!read_rate(at, &parser->loaded->meta, error))
		return false;
	while (next_stack_line(at, error)) {
		foreign_stack stack = { 0 };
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
		if (!next_stack_line(at, error))
			return !*error && cursor_fail(at, error, "the last stack has no t*: line");
		if (!cursor_expect(at, "t*:", error) || !read_amounts(at, &stack, error) ||
		    !add_stack(parser, stack, error))
			return false;
	}
	return !*error;
}

bool foreign_read(dump_parser *parser, GError **error)
{
	dump *loaded = parser->loaded;
	foreign_profile *contents = loaded->foreign = g_new(foreign_profile, 1);
	*contents = (foreign_profile){
		.stacks = g_array_new(FALSE, FALSE, sizeof(foreign_stack)),
		.addresses = g_array_sized_new(FALSE, FALSE, sizeof(uint64_t), 1024),
		.modules = maps_new_modules(),
		.maps_text = g_string_new(NULL),
	};
	loaded->meta.coverage = COVERAGE_EXACT;

	cursor_next_line(&parser->at);
	bool is_gperftools = cursor_accept(&parser->at, "heap profile:");
	loaded->meta.allocator = g_strdup(is_gperftools ? "tcmalloc" : "jemalloc");
	if (!(is_gperftools ? read_gperftools : read_jemalloc)(parser, error) ||
	    !maps_read_lines(&parser->at, contents->maps_text, contents->modules, error))
		return false;
	foreign_build_rows(loaded);
	return true;
}
