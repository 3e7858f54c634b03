/* The sections that divide the address space: MMAP_LIST, REGIONS, POOLS and RISES. */
#include "run/parse/dump_sections.h"
#include "run/parse/maps.h"

static const char *keep(dump_parser *parser, slice text)
{
	return g_string_chunk_insert_len(parser->loaded->strings, text.start, (gssize)text.length);
}

static bool check_has_mapping(const dump_parser *parser, GError **error)
{
	return parser->loaded->mappings->len > 0 ||
	       cursor_fail(&parser->at, error, "a piece comes before any mapping");
}

/* [KIND] RESIDENT [/ RESERVED] [@ BUCKET], or in the early form KIND @ BUCKET. */
static bool read_listed_sizes(dump_parser *parser, dump_piece *piece, GError **error)
{
	cursor *at = &parser->at;
	if (!cursor_at_line_end(at) && g_ascii_isalpha(*at->at))
		cursor_word(at);
	if (!piece->has_bucket || !cursor_accept(at, "@")) {
		uint64_t reserved_bytes;
		if (!dump_read_size(parser, &piece->size.resident_bytes, error) ||
		    (cursor_accept(at, "/") &&
		     !cursor_read_decimal(at, "a size", &reserved_bytes, error)) ||
		    (piece->has_bucket && !cursor_expect(at, "@", error)))
			return false;
	}
	return !piece->has_bucket ||
	       cursor_read_decimal(at, "a bucket id", &piece->bucket_id, error);
}

bool dump_read_mmap_list(dump_parser *parser, GError **error)
{
	cursor *at = &parser->at;
	GArray *mappings = parser->loaded->mappings;
	if (cursor_accept(at, "PF:"))
		return true;

	maps_line line;
	if (!maps_read_range(at, &line, error))
		return false;
	bool is_hooked = cursor_accept(at, "hooked");
	if (!is_hooked && !cursor_accept(at, "unhooked")) {
		if (!maps_read_details(at, &line, error))
			return false;
		dump_mapping mapping = { line.start, line.end, keep(parser, line.permissions),
					 .path = keep(parser, line.path) };
		g_array_append_val(mappings, mapping);
		return true;
	}
	if (!check_has_mapping(parser, error))
		return false;

	const dump_mapping *mapping = &g_array_index(mappings, dump_mapping, mappings->len - 1);
	dump_piece piece = {
		.mapping = mappings->len - 1,
		.kind = KIND_UNKNOWN,
		.size.virtual_bytes = CLAMP(line.end, mapping->start, mapping->end) -
				      CLAMP(line.start, mapping->start, mapping->end),
		.has_bucket = is_hooked,
		.text = "",
	};
	if (!dump_count_amount(parser, piece.size.virtual_bytes, error) ||
	    !read_listed_sizes(parser, &piece, error))
		return false;
	g_array_append_val(parser->loaded->pieces, piece);
	return true;
}

/* The kinds from KIND_MMAP on, which pieces and pools share. KIND_COUNT for any other word. */
static memory_kind region_kind_named(slice word)
{
	memory_kind kind = KIND_MMAP;
	while (kind < KIND_COUNT && !slice_is(word, kind_name(kind)))
		kind++;
	return kind;
}

static const char *read_text(dump_parser *parser)
{
	cursor *at = &parser->at;
	if (parser->last_text && slice_is((slice){ at->at, at->line_end - at->at }, FORMAT_DITTO))
		return parser->last_text;
	const char *text = cursor_read_text(at, parser->loaded->strings);
	parser->last_text = text[0] ? text : parser->last_text;
	return text;
}

static bool read_mapping(dump_parser *parser, GError **error)
{
	cursor *at = &parser->at;
	dump_mapping mapping = { 0 };
	slice permissions;
	if (!cursor_read_hexadecimal(at, "an address", &mapping.start, error) ||
	    !cursor_read_hexadecimal(at, "an address", &mapping.end, error) ||
	    !maps_read_permissions(at, &permissions, error))
		return false;
	mapping.permissions = keep(parser, permissions);
	mapping.path = read_text(parser);
	g_array_append_val(parser->loaded->mappings, mapping);
	return true;
}

static bool read_shared(dump_parser *parser, GError **error)
{
	GArray *pieces = parser->loaded->pieces;
	sharing read;
	if (!dump_read_size(parser, &read.shared_bytes, error) ||
	    !dump_read_size(parser, &read.share_bytes, error))
		return false;
	if (parser->has_skipped_piece)
		return true;
	if (pieces->len == 0)
		return cursor_fail(&parser->at, error, "a shared line comes before any piece");
	g_array_index(pieces, dump_piece, pieces->len - 1).sharing = read;
	return true;
}

static bool read_unreserved(dump_parser *parser, GError **error)
{
	GArray *pieces = parser->loaded->pieces;
	if (parser->has_skipped_piece)
		return true;
	if (pieces->len == 0)
		return cursor_fail(&parser->at, error, "an unreserved line comes before any piece");
	g_array_index(pieces, dump_piece, pieces->len - 1).is_unreserved = true;
	return true;
}

static bool read_pages(dump_parser *parser, GError **error)
{
	GArray *mappings = parser->loaded->mappings;
	if (mappings->len == 0)
		return cursor_fail(&parser->at, error, "a pages line comes before any mapping");
	page_states *pages = &g_array_index(mappings, dump_mapping, mappings->len - 1).pages;
	return dump_read_size(parser, &pages->huge_bytes, error) &&
	       dump_read_size(parser, &pages->lazy_free_bytes, error) &&
	       dump_read_size(parser, &pages->locked_bytes, error);
}

bool dump_read_regions(dump_parser *parser, GError **error)
{
	cursor *at = &parser->at;
	slice word = cursor_word(at);
	if (slice_is(word, "mapping"))
		return read_mapping(parser, error);
	if (slice_is(word, "shared"))
		return read_shared(parser, error);
	if (slice_is(word, "pages"))
		return read_pages(parser, error);
	if (slice_is(word, "unreserved"))
		return read_unreserved(parser, error);

	dump_piece piece = { .mapping = parser->loaded->mappings->len - 1 };
	piece.kind =
		slice_is(word, FORMAT_KIND_ALLOCATOR) ? KIND_HEAP_OTHER : region_kind_named(word);
	parser->has_skipped_piece = piece.kind == KIND_COUNT;
	if (parser->has_skipped_piece)
		return true;
	if (!check_has_mapping(parser, error) || !dump_read_extent(parser, &piece.size, error) ||
	    !dump_read_extent(parser, &piece.pooled, error) ||
	    !cursor_read_decimal(at, "a bucket id", &piece.bucket_id, error))
		return false;
	piece.has_bucket = piece.bucket_id != 0;
	piece.text = read_text(parser);
	g_array_append_val(parser->loaded->pieces, piece);
	return true;
}

bool dump_check_regions(dump_parser *parser, GError **error)
{
	const dump *loaded = parser->loaded;
	uint64_t sum_bytes = 0;
	for (size_t i = 0; i < loaded->pieces->len; i++)
		sum_bytes += g_array_index(loaded->pieces, dump_piece, i).size.resident_bytes;
	return sum_bytes == loaded->stats.total.resident_bytes ||
	       cursor_fail(&parser->at, error,
			   "REGIONS adds up to %" G_GUINT64_FORMAT
			   " resident bytes, but the total is %" G_GUINT64_FORMAT,
			   sum_bytes, loaded->stats.total.resident_bytes);
}

bool dump_read_pools(dump_parser *parser, GError **error)
{
	cursor *at = &parser->at;
	slice word = cursor_word(at);
	dump_pool pool;
	pool.kind = slice_is(word, kind_name(KIND_HEAP)) ? KIND_HEAP : region_kind_named(word);
	if (pool.kind == KIND_COUNT)
		return true;
	if (!dump_read_extent(parser, &pool.size, error) ||
	    !cursor_read_decimal(at, "a count", &pool.blocks, error) ||
	    !dump_count_amount(parser, pool.blocks, error) ||
	    !cursor_read_decimal(at, "a bucket id", &pool.bucket_id, error))
		return false;
	g_array_append_val(parser->loaded->pools, pool);
	return true;
}

bool dump_read_rises(dump_parser *parser, GError **error)
{
	dump_rise rise;
	if (!dump_read_size(parser, &rise.size_bytes, error) ||
	    !cursor_read_decimal(&parser->at, "a bucket id", &rise.bucket_id, error) ||
	    !cursor_read_decimal(&parser->at, "a bucket id", &rise.waiter_bucket_id, error))
		return false;
	g_array_append_val(parser->loaded->rises, rise);
	return true;
}
