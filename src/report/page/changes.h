/*
 * A table of sums over many dumps, kept as what changed from each dump to the next. The page reads
 * the same bytes, in page/changes.js.
 *
 * A dump is its changed rows and then a 0. A row is 16 times its distance from the last changed row
 * (the first counts from -1) plus a bit for each column that changed, and then those columns'
 * differences in zigzag form. All are LEB128.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

/* In the order of the columns. The last is stored as its square root, in whole bytes. */
typedef struct {
	int64_t resident_bytes, virtual_bytes, blocks;
	double variance;
} page_sum;

static inline void page_sum_add(page_sum *sum, const page_sum *part)
{
	sum->resident_bytes += part->resident_bytes;
	sum->virtual_bytes += part->virtual_bytes;
	sum->blocks += part->blocks;
	sum->variance += part->variance;
}

/* Appends a dump. Then before holds its sums, and now is all zeros, ready for the next. */
void page_changes_append(GByteArray *changes, page_sum *before, page_sum *now, size_t row_count);

/* Brings sums from one dump to the next, which starts at at. Returns where that one ends. */
const uint8_t *page_changes_apply(const uint8_t *at, page_sum *sums);
