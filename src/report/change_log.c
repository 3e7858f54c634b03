#include "report/change_log.h"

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

static void append_number(GByteArray *encoded, uint64_t number)
{
	uint8_t bytes[10];
	unsigned count = 0;
	for (; number >= 0x80; number >>= 7)
		bytes[count++] = (uint8_t)(number | 0x80);
	bytes[count++] = (uint8_t)number;
	g_byte_array_append(encoded, bytes, count);
}

static uint64_t read_number(const uint8_t **at)
{
	uint64_t number = 0;
	for (unsigned shift = 0;; shift += 7) {
		uint8_t byte = *(*at)++;
		number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return number;
	}
}

/* Returns false, and appends nothing, if the row did not change. */
static bool append_row(GByteArray *encoded, uint64_t distance, const columns *old,
		       const columns *new)
{
	unsigned changed = 0;
	for (unsigned column = 0; column < COLUMN_COUNT; column++)
		changed |= (unsigned)(old->of[column] != new->of[column]) << column;
	if (!changed)
		return false;
	append_number(encoded, distance << COLUMN_COUNT | changed);
	for (unsigned column = 0; column < COLUMN_COUNT; column++) {
		int64_t step = new->of[column] - old->of[column];
		if (step)
			append_number(encoded, (uint64_t)ABS(step) * 2 - (step < 0));
	}
	return true;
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
		if (append_row(log->encoded, row + 1 - next_row, &old, &new))
			next_row = row + 1;
		if (append_row(log->last, row + 1 - next_held_row, &(columns){ 0 }, &new))
			next_held_row = row + 1;
	}
	append_number(log->encoded, 0);
	append_number(log->last, 0);
	log->dump_count++;
}

bool change_reader_next(change_reader *reader, row_change *change)
{
	uint64_t head = read_number(&reader->at);
	if (head == 0) {
		reader->next_row = 0;
		return false;
	}
	reader->next_row += head >> COLUMN_COUNT;
	columns steps;
	for (unsigned column = 0; column < COLUMN_COUNT; column++) {
		uint64_t zigzag = head >> column & 1 ? read_number(&reader->at) : 0;
		int64_t size = (int64_t)((zigzag + 1) / 2);
		steps.of[column] = zigzag & 1 ? -size : size;
	}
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
