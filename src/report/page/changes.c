#include "report/page/changes.h"

#include <math.h>

enum {
	COLUMN_COUNT = 4,
};

typedef struct {
	int64_t of[COLUMN_COUNT];
} columns;

static columns columns_of(const page_sum *sum)
{
	return (columns){ { sum->resident_bytes, sum->virtual_bytes, sum->blocks,
			    sum->variance > 0 ? llround(sqrt(sum->variance)) : 0 } };
}

static void append_number(GByteArray *changes, uint64_t number)
{
	uint8_t bytes[10];
	unsigned count = 0;
	for (; number >= 0x80; number >>= 7)
		bytes[count++] = (uint8_t)(number | 0x80);
	bytes[count++] = (uint8_t)number;
	g_byte_array_append(changes, bytes, count);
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

void page_changes_append(GByteArray *changes, page_sum *before, page_sum *now, size_t row_count)
{
	size_t next_row = 0;
	for (size_t row = 0; row < row_count; row++) {
		columns old = columns_of(&before[row]), new = columns_of(&now[row]);
		before[row] = now[row];
		now[row] = (page_sum){ 0 };

		unsigned changed = 0;
		for (unsigned column = 0; column < COLUMN_COUNT; column++)
			changed |= (unsigned)(old.of[column] != new.of[column]) << column;
		if (!changed)
			continue;
		append_number(changes, (row + 1 - next_row) << COLUMN_COUNT | changed);
		next_row = row + 1;
		for (unsigned column = 0; column < COLUMN_COUNT; column++) {
			int64_t step = new.of[column] - old.of[column];
			if (step)
				append_number(changes, (uint64_t)ABS(step) * 2 - (step < 0));
		}
	}
	append_number(changes, 0);
}

const uint8_t *page_changes_apply(const uint8_t *at, page_sum *sums)
{
	size_t next_row = 0;
	for (uint64_t head; (head = read_number(&at));) {
		next_row += head >> COLUMN_COUNT;
		page_sum *sum = &sums[next_row - 1];
		columns row = columns_of(sum);
		for (unsigned column = 0; column < COLUMN_COUNT; column++) {
			uint64_t zigzag = head >> column & 1 ? read_number(&at) : 0;
			int64_t size = (int64_t)((zigzag + 1) / 2);
			row.of[column] += zigzag & 1 ? -size : size;
		}
		*sum = (page_sum){ row.of[0], row.of[1], row.of[2],
				   (double)row.of[3] * (double)row.of[3] };
	}
	return at;
}
