#include "run/process/peak.h"

#include "base/files.h"
#include "format/format.h"

enum {
	/*
	 * A program that is sampled hardly waits for the dump at its peak, and may free its data
	 * first. Then only a dump from its growth, which can be this much lower, shows the data.
	 */
	SAMPLED_TOLERANCE_PERCENT = 33,
	/* Clearing up touches pages of its own, so RSS may go on rising while the data is freed. */
	EXIT_TOLERANCE_PERCENT = 10,
};

/* dmprof writes the allocator's row first, so only the start of a large file is touched. */
static bool scan_allocator_row(cursor at, uint64_t *resident_bytes)
{
	while (cursor_next_line(&at) && !cursor_accept(&at, "STACKTRACES:"))
		continue;
	while (cursor_next_line(&at) && cursor_accept(&at, "virtual"))
		continue;
	uint64_t columns[4];
	for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
		if (!cursor_read_decimal(&at, "a number", &columns[i], NULL))
			return false;
	*resident_bytes = columns[1];
	return cursor_accept(&at, "@ " G_STRINGIFY(FORMAT_BUCKET_ALLOCATOR));
}

/* Returns 0 for a dump that cannot be read, which is reported if that dump is chosen. */
static uint64_t read_allocator_bytes(const char *path)
{
	g_autoptr(GBytes) contents = file_read(path, NULL);
	uint64_t resident_bytes;
	if (contents && scan_allocator_row(cursor_over(path, contents), &resident_bytes))
		return resident_bytes;

	g_autoptr(dump) whole = dump_load(path, DUMP_WHOLE, NULL);
	for (size_t i = 0; whole && i < whole->rows->len; i++) {
		const dump_row *row = &g_array_index(whole->rows, dump_row, i);
		if (row->bucket_id == FORMAT_BUCKET_ALLOCATOR)
			return row->live.resident_bytes;
	}
	return 0;
}

static uint64_t bytes_in_use(const process_dump *file)
{
	uint64_t allocator_bytes = read_allocator_bytes(file->path);
	/* In a sampled run, the estimate of the live blocks can exceed what the allocator holds. */
	uint64_t unused_bytes = allocator_bytes - MIN(file->meta.heap_bytes, allocator_bytes);
	uint64_t footprint_bytes = process_dump_footprint(file);
	return footprint_bytes - MIN(unused_bytes, footprint_bytes);
}

static size_t find_highest(process_dump *const *dumps, size_t count)
{
	size_t highest = 0;
	for (size_t i = 1; i < count; i++)
		if (!dumps[i]->damage &&
		    (dumps[highest]->damage ||
		     process_dump_footprint(dumps[i]) > process_dump_footprint(dumps[highest])))
			highest = i;
	return highest;
}

static bool has_recorded_blocks(const dump_meta *meta)
{
	return meta->format && meta->coverage != COVERAGE_NONE;
}

/* Of the dumps that are within a percentage of the highest, finds the one with the most in use. */
static size_t find_most_in_use(process_dump *const *dumps, size_t count, unsigned percent)
{
	size_t peak = find_highest(dumps, count);
	uint64_t highest_bytes = process_dump_footprint(dumps[peak]);
	uint64_t least_bytes = highest_bytes - highest_bytes / 100 * percent;
	uint64_t most_in_use_bytes = 0;
	for (size_t i = 0; count > 1 && i < count; i++) {
		uint64_t footprint_bytes = process_dump_footprint(dumps[i]);
		if (!has_recorded_blocks(&dumps[i]->meta) || footprint_bytes < least_bytes ||
		    footprint_bytes <= most_in_use_bytes)
			continue;
		if (!dumps[i]->in_use_bytes)
			dumps[i]->in_use_bytes = bytes_in_use(dumps[i]);
		if (dumps[i]->in_use_bytes > most_in_use_bytes) {
			most_in_use_bytes = dumps[i]->in_use_bytes;
			peak = i;
		}
	}
	return peak;
}

/* If the process was highest as it exited, returns a dump that has much more in use; or peak. */
static size_t find_before_exit(process_dump *const *dumps, size_t count, size_t peak)
{
	const process_dump *highest = dumps[find_highest(dumps, count)];
	if (g_strcmp0(highest->meta.reason, "exit") != 0)
		return peak;
	size_t lower = find_most_in_use(dumps, count, EXIT_TOLERANCE_PERCENT);
	uint64_t margin_bytes = process_dump_footprint(highest) / 100 * EXIT_TOLERANCE_PERCENT;
	return dumps[lower]->in_use_bytes > dumps[peak]->in_use_bytes + margin_bytes ? lower : peak;
}

size_t peak_find(process_dump *const *dumps, size_t count)
{
	size_t peak = find_most_in_use(dumps, count, FORMAT_PEAK_TOLERANCE_PERCENT);
	peak = find_before_exit(dumps, count, peak);
	if (dumps[peak]->meta.sample_bytes <= 1)
		return peak;
	size_t lower = find_most_in_use(dumps, count, SAMPLED_TOLERANCE_PERCENT);
	return dumps[lower]->in_use_bytes / 2 > dumps[peak]->in_use_bytes ? lower : peak;
}
