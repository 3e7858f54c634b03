#include "capture/arenas/page_cover.h"

#include "capture/sys/system.h"

#include <string.h>

enum {
	SHEETS_PER_CHAIN = 8
};

bool page_cover_begin(page_cover *cover, uint64_t span_bytes)
{
	size_t count = span_bytes / COVER_SHEET_BYTES / SHEETS_PER_CHAIN | 1;
	cover->whole.count = cover->sheets.count = cover->chains.count = 0;
	if (!VECTOR_RESERVE(&cover->chains, count))
		return false;
	cover->chains.count = count;
	memset(cover->chains.items, 0, count * sizeof(*cover->chains.items));
	return true;
}

static uintptr_t sheet_floor(uintptr_t address)
{
	return address - address % COVER_SHEET_BYTES;
}

static cover_sheet *sheet_at(page_cover *cover, uintptr_t start)
{
	uint32_t *chain = &cover->chains.items[start / COVER_SHEET_BYTES % cover->chains.count];
	for (size_t number = *chain; number; number = cover->sheets.items[number - 1].next)
		if (cover->sheets.items[number - 1].start == start)
			return &cover->sheets.items[number - 1];
	if (!VECTOR_PUSH(&cover->sheets, (cover_sheet){ start, .next = *chain }))
		return NULL;
	*chain = cover->sheets.count;
	return &cover->sheets.items[*chain - 1];
}

/* The range lies within one sheet, and may be empty. */
static bool add_part(page_cover *cover, uintptr_t start, uintptr_t end)
{
	if (start >= end)
		return true;
	cover_sheet *sheet = sheet_at(cover, sheet_floor(start));
	if (!sheet)
		return false;
	size_t last = (end - sheet->start) / COVER_GRAIN_BYTES;
	for (size_t grain = (start - sheet->start) / COVER_GRAIN_BYTES; grain < last;) {
		size_t count = smaller(last - grain, 64 - grain % 64);
		sheet->grains[grain / 64] |= UINT64_MAX >> (64 - count) << grain % 64;
		grain += count;
	}
	return true;
}

bool page_cover_add(page_cover *cover, uintptr_t start, uintptr_t end)
{
	address_range inner = { .start = smaller(sheet_floor(start + COVER_SHEET_BYTES - 1), end) };
	inner.end = larger(sheet_floor(end), inner.start);
	return add_part(cover, start, inner.start) && add_part(cover, inner.end, end) &&
	       (inner.start == inner.end || VECTOR_PUSH(&cover->whole, inner));
}

static bool range_precedes(const void *a, const void *b)
{
	return ((const address_range *)a)->start < ((const address_range *)b)->start;
}

static void merge_whole(page_cover *cover)
{
	VECTOR_SORT(&cover->whole, range_precedes);
	address_range *ranges = cover->whole.items;
	size_t kept = 0;
	for (size_t i = 0; i < cover->whole.count; i++) {
		if (kept && ranges[i].start <= ranges[kept - 1].end)
			ranges[kept - 1].end = larger(ranges[kept - 1].end, ranges[i].end);
		else
			ranges[kept++] = ranges[i];
	}
	cover->whole.count = kept;
}

bool page_cover_finish(page_cover *cover, uint64_t *rest_bytes)
{
	*rest_bytes = 0;
	for (size_t i = 0; i < cover->sheets.count; i++) {
		const cover_sheet *sheet = &cover->sheets.items[i];
		size_t size_bytes = 0;
		for (size_t word = 0; word < COVER_SHEET_WORDS; word++)
			size_bytes += (size_t)__builtin_popcountll(sheet->grains[word]) *
				      COVER_GRAIN_BYTES;
		if (size_bytes < COVER_SHEET_BYTES)
			*rest_bytes += size_bytes;
		else if (!page_cover_add(cover, sheet->start, sheet->start + size_bytes))
			return false;
	}
	merge_whole(cover);

	/* A page may be larger than a sheet. */
	size_t kept = 0;
	for (size_t i = 0; i < cover->whole.count; i++) {
		address_range range = cover->whole.items[i],
			      pages = { page_ceiling(range.start), page_floor(range.end) };
		*rest_bytes += range.end - range.start;
		if (pages.start < pages.end) {
			*rest_bytes -= pages.end - pages.start;
			cover->whole.items[kept++] = pages;
		}
	}
	cover->whole.count = kept;
	return true;
}
