#include "query/change_log.h"

#include "query/leb128.h"

#include <math.h>

enum {
	COLUMN_COUNT = 6,
};

typedef struct {
	int64_t of[COLUMN_COUNT];
} columns;

change_log *change_log_new(void)
{
	change_log *log = g_new(change_log, 1);
	*log = (change_log){ .encoded = g_byte_array_new(),
			     .slots = g_array_new(FALSE, TRUE, sizeof(uint32_t)),
			     .now = g_array_new(FALSE, TRUE, sizeof(row_sum)),
			     .last = g_byte_array_append(g_byte_array_new(), &(uint8_t){ 0 }, 1) };
	return log;
}

void change_log_free(change_log *log)
{
	g_byte_array_unref(log->encoded);
	g_array_unref(log->slots);
	g_array_unref(log->now);
	g_byte_array_unref(log->last);
	g_free(log);
}

row_sum change_log_add(change_log *log, uint32_t row, row_sum part)
{
	if (row >= log->slots->len)
		g_array_set_size(log->slots, row + 1);
	uint32_t *slot = &g_array_index(log->slots, uint32_t, row);
	if (!*slot)
		*slot = g_array_set_size(log->now, log->now->len + 1)->len;
	row_sum *sum = &g_array_index(log->now, row_sum, *slot - 1);
	sum->bytes += part.bytes;
	sum->virtual_bytes += part.virtual_bytes;
	sum->blocks += part.blocks;
	sum->variance += part.variance;
	sum->shared_bytes += part.shared_bytes;
	sum->share_bytes += part.share_bytes;
	return *sum;
}

static columns columns_of(const row_sum *sum)
{
	return (columns){ { sum->bytes, sum->virtual_bytes, sum->blocks,
			    sum->variance > 0 ? llround(sqrt(sum->variance)) : 0, sum->shared_bytes,
			    sum->share_bytes } };
}

static void apply(columns *row, const row_change *change)
{
	row->of[0] += change->bytes;
	row->of[1] += change->virtual_bytes;
	row->of[2] += change->blocks;
	row->of[3] += change->error_bytes;
	row->of[4] += change->shared_bytes;
	row->of[5] += change->share_bytes;
}

static bool holds_any(const columns *row)
{
	return row->of[0] || row->of[1] || row->of[2] || row->of[3] || row->of[4] || row->of[5];
}

void change_log_end_dump(change_log *log)
{
	g_autoptr(GByteArray) before = log->last;
	log->last = g_byte_array_new();
	change_reader reader = { before->data, 0 };
	row_change held;
	bool has_held = change_reader_next(&reader, &held);
	for (size_t row = 0, next_row = 0, next_held_row = 0; row < log->slots->len; row++) {
		uint32_t slot = g_array_index(log->slots, uint32_t, row);
		if (!slot)
			continue;
		row_sum *sum = &g_array_index(log->now, row_sum, slot - 1);
		columns old = { 0 }, new = columns_of(sum);
		*sum = (row_sum){ 0 };
		if (has_held && held.row == row) {
			apply(&old, &held);
			has_held = change_reader_next(&reader, &held);
		}
		if (leb128_append_change(log->encoded, row + 1 - next_row, old.of, new.of,
					 COLUMN_COUNT))
			next_row = row + 1;
		if (leb128_append_change(log->last, row + 1 - next_held_row, (columns){ 0 }.of,
					 new.of, COLUMN_COUNT))
			next_held_row = row + 1;
	}
	leb128_append(log->encoded, 0);
	leb128_append(log->last, 0);
	log->dump_count++;
}

bool change_reader_next(change_reader *reader, row_change *change)
{
	uint64_t head = leb128_read(&reader->at);
	if (head == 0) {
		reader->next_row = 0;
		return false;
	}
	reader->next_row += head >> COLUMN_COUNT;
	columns steps = { 0 };
	leb128_apply_change(&reader->at, head, steps.of, COLUMN_COUNT);
	*change = (row_change){ reader->next_row - 1, steps.of[0], steps.of[1], steps.of[2],
				steps.of[3],          steps.of[4], steps.of[5] };
	return true;
}

change_log *change_log_merge_rows(const change_log *log, const uint32_t *new_rows)
{
	change_log *merged = change_log_new();
	/* Errors add as squares, so the rows' sums are merged, and not their differences. */
	columns *held = g_new0(columns, log->slots->len);
	change_reader reader = change_log_read(log);
	for (size_t index = 0; index < log->dump_count; index++) {
		for (row_change change; change_reader_next(&reader, &change);)
			apply(&held[change.row], &change);
		for (size_t row = 0; row < log->slots->len; row++) {
			const int64_t *sums = held[row].of;
			if (holds_any(&held[row]))
				change_log_add(merged, new_rows[row],
					       (row_sum){ sums[0], sums[1], sums[2],
							  (double)sums[3] * (double)sums[3],
							  sums[4], sums[5] });
		}
		change_log_end_dump(merged);
	}
	g_free(held);
	return merged;
}
