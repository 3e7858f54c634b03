/* The GO_HEAP section. */
#include "run/parse/dump_sections.h"

static bool read_count(cursor *at, uint64_t *count, GError **error)
{
	return cursor_read_decimal(at, "a count", count, error);
}

static bool read_sample(dump_parser *parser, GError **error)
{
	cursor *at = &parser->at;
	dump_go_sample sample;
	go_counts *counts = &sample.counts;
	if (!cursor_read_decimal(at, "a bucket id", &sample.bucket_id, error) ||
	    !cursor_read_decimal(at, "a size", &sample.size_bytes, error) ||
	    !cursor_read_decimal(at, "a share", &sample.resident_share, error) ||
	    !read_count(at, &counts->published, error) || !read_count(at, &counts->swept, error) ||
	    !read_count(at, &counts->survived, error) || !read_count(at, &counts->unswept, error))
		return false;
	/* One sample stands for no more than its own size and the interval together. */
	double most_bytes =
		((double)counts->published + (double)counts->survived + (double)counts->unswept) *
		((double)sample.size_bytes + (double)parser->loaded->meta.go.sample_bytes);
	if (!dump_count_amount(parser, (uint64_t)MIN(most_bytes, (double)DUMP_SUM_LIMIT), error))
		return false;
	sample.resident_share = MIN(sample.resident_share, GO_SHARE_ONE);
	counts->survived = MIN(counts->survived, counts->swept);
	g_array_append_val(parser->loaded->go.samples, sample);
	return true;
}

bool dump_read_go_heap(dump_parser *parser, GError **error)
{
	dump_go_heap *heap = &parser->loaded->go;
	slice word = cursor_word(&parser->at);
	if (slice_is(word, "sample"))
		return read_sample(parser, error);
	if (slice_is(word, "objects"))
		return dump_read_extent(parser, &heap->objects, error);
	if (slice_is(word, "stacks"))
		return dump_read_extent(parser, &heap->stacks, error);
	if (!slice_is(word, "mapping"))
		return true;
	uint64_t start;
	if (!cursor_read_hexadecimal(&parser->at, "an address", &start, error))
		return false;
	g_array_append_val(heap->mappings, start);
	return true;
}
