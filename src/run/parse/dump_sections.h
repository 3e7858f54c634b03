/* Private to the dump parser: the readers of each section's lines. */
#pragma once

#include "run/parse/dump.h"

/* The types and paths that HEAP_GRAPH has defined so far. */
typedef struct graph_names graph_names;
void graph_names_free(graph_names *names);

typedef struct {
	cursor at;
	dump *loaded;
	uint64_t sum;           /* Of all sizes and counts so far. */
	uint32_t stats_seen;    /* A bit for each row of GLOBAL_STATS. */
	bool has_skipped_piece; /* The last piece of REGIONS was of a kind that is not known. */
	uint64_t small_bucket_id, small_bytes; /* The last id of SMALL_ROWS, and its sum so far. */
	graph_names *graph;                    /* NULL until that section has a line. */
	uint64_t usual_share;
	bool has_usual_share;  /* The first line of SMALL_ROWS has been read. */
	const char *last_text; /* The last TEXT of REGIONS that was not empty, or NULL. */
} dump_parser;

/* Adds amount to the parser's sum, and fails if that would reach DUMP_SUM_LIMIT. */
static inline bool dump_count_amount(dump_parser *parser, uint64_t amount, GError **error)
{
	if (G_UNLIKELY(amount >= DUMP_SUM_LIMIT - parser->sum))
		return cursor_fail(&parser->at, error,
				   "the dump's sizes add up to more than the limit of 1 EiB");
	parser->sum += amount;
	return true;
}

static inline bool dump_read_size(dump_parser *parser, uint64_t *size_bytes, GError **error)
{
	return cursor_read_decimal(&parser->at, "a size", size_bytes, error) &&
	       dump_count_amount(parser, *size_bytes, error);
}

static inline bool dump_read_extent(dump_parser *parser, extent *size, GError **error)
{
	return dump_read_size(parser, &size->virtual_bytes, error) &&
	       dump_read_size(parser, &size->resident_bytes, error);
}

/* Each parses the cursor's line, which is in the section that it is named for, into the dump. */
bool dump_read_meta(dump_parser *parser, GError **error);
bool dump_read_stats(dump_parser *parser, GError **error);
bool dump_read_row(dump_parser *parser, GError **error);
bool dump_read_small_row(dump_parser *parser, GError **error);
bool dump_read_mmap_list(dump_parser *parser, GError **error);
bool dump_read_regions(dump_parser *parser, GError **error);
bool dump_read_pools(dump_parser *parser, GError **error);
bool dump_read_rises(dump_parser *parser, GError **error);
bool dump_read_spans(dump_parser *parser, GError **error);
bool dump_read_waits(dump_parser *parser, GError **error);
bool dump_read_open_files(dump_parser *parser, GError **error);
bool dump_read_holders(dump_parser *parser, GError **error);
bool dump_read_go_heap(dump_parser *parser, GError **error);
bool dump_read_graph(dump_parser *parser, GError **error);

/* Gives the holdings of HEAP_GRAPH, once it has ended, what its later lines said of them. */
void dump_finish_graph(dump_parser *parser);

/* These check, once a section has ended, that it was complete and consistent. */
bool dump_check_stats(dump_parser *parser, GError **error);
bool dump_check_regions(dump_parser *parser, GError **error);

/* This one also removes the row of STACKTRACES that stands for the section. */
bool dump_check_small_rows(dump_parser *parser, GError **error);
