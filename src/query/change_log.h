/*
 * A table of sums over many dumps, stored as the differences from each dump to the next, so that
 * only rows that change take memory. The caller decides what a row is, and numbers rows from 0.
 *
 * The HTML report embeds the encoded bytes, and page/assets/changes.js decodes them. A dump is its
 * changed rows and then a 0. A row is 64 times its distance from the last changed row (the first
 * counts from -1) plus a bit for each column that changed, and then those columns' differences in
 * zigzag form. All numbers are LEB128.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* One row's columns, in their stored order. A column that a report leaves at 0 takes no room. */
typedef struct {
	int64_t bytes; /* The size that the report is about, which is usually the resident one. */
	int64_t virtual_bytes, blocks;
	double variance; /* Of bytes. It is stored as its square root, in whole bytes. */
	int64_t shared_bytes, share_bytes; /* As in a ledger entry's sharing. */
} row_sum;

typedef struct {
	GByteArray *encoded;
	size_t dump_count;
	/* The rest is private. */
	GArray *slots; /* By row: 1 more than its index in now, or 0 if it has never been used. */
	GArray *now;   /* Of row_sum. */
	GByteArray *last; /* The dump before, encoded as its differences from an empty one. */
} change_log;

change_log *change_log_new(void);
void change_log_free(change_log *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(change_log, change_log_free)

/*
 * Adds part to what a row holds in the current dump, in which every row starts empty. Returns the
 * row's sum so far.
 */
row_sum change_log_add(change_log *log, uint32_t row, row_sum part);

/* Stores how the current dump differs from the one before, and starts the next dump. */
void change_log_end_dump(change_log *log);

/* Returns a new log of the same dumps, in which each row of log counts under new_rows[row]. */
change_log *change_log_merge_rows(const change_log *log, const uint32_t *new_rows);

/* By how much one row's columns differ from those in the dump before. */
typedef struct {
	uint32_t row;
	int64_t bytes, virtual_bytes, blocks, error_bytes, shared_bytes, share_bytes;
} row_change;

typedef struct {
	const uint8_t *at;
	uint32_t next_row;
} change_reader;

/* Starts at the first dump. The log must not change while it is read. */
static inline change_reader change_log_read(const change_log *log)
{
	return (change_reader){ log->encoded->data, 0 };
}

/*
 * Gives the next changed row of a dump, in the order of rows. At the dump's end it returns false,
 * and moves on to the next dump. Read no more than the log's dump_count dumps.
 */
bool change_reader_next(change_reader *reader, row_change *change);
