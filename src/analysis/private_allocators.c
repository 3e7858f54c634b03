#include "analysis/private_allocators.h"

/* Whoever maps memory for their own use has usually filled it within this time. */
#define PROMPT_FILL_SECONDS 0.25

enum {
	/* A mapping of this size is a reservation if no more than this share of it is resident. */
	RESERVATION_BYTES = 32 << 20,
	RESERVATION_PERCENT = 75,
	/* The share of a stack's resident bytes that must have come late. */
	LATE_PERCENT = 20,
};

/* Returns a row of zeros if the bucket has nothing live in the dump. */
static dump_row find_row(const dump *loaded, uint64_t bucket_id)
{
	for (size_t i = 0; i < loaded->rows->len; i++)
		if (g_array_index(loaded->rows, dump_row, i).bucket_id == bucket_id)
			return g_array_index(loaded->rows, dump_row, i);
	return (dump_row){ 0 };
}

/* A dump that cannot be read gives no evidence, and so a row of zeros. */
static dump_row load_row(const run *files, size_t index, uint64_t bucket_id)
{
	g_autoptr(dump) loaded = run_load_dump(files, index, NULL);
	return loaded ? find_row(loaded, bucket_id) : (dump_row){ 0 };
}

/* A mapping that was extended, as by mremap, has grown by its owner's own doing. */
static bool has_same_mappings(const dump_row *earlier, const dump_row *now)
{
	return earlier->allocations == now->allocations &&
	       earlier->live.virtual_bytes >= now->live.virtual_bytes;
}

static bool has_filled_late(const run *files, size_t end, const dump_row *now)
{
	/* A binary search for the first dump that had all of these mappings. */
	size_t first = 0;
	for (size_t high = end; first < high;) {
		size_t middle = (first + high) / 2;
		dump_row row = load_row(files, middle, now->bucket_id);
		if (has_same_mappings(&row, now))
			high = middle;
		else
			first = middle + 1;
	}
	for (size_t later = first; later < end; later++) {
		if (run_dump_at(files, later)->meta.age_seconds <
		    run_dump_at(files, first)->meta.age_seconds + PROMPT_FILL_SECONDS)
			continue;
		dump_row row = load_row(files, later, now->bucket_id);
		return has_same_mappings(&row, now) &&
		       row.live.resident_bytes <=
			       now->live.resident_bytes / 100 * (100 - LATE_PERCENT);
	}
	return false;
}

static bool is_reservation(const dump_row *row)
{
	return row->live.virtual_bytes / MAX(dump_row_blocks(row), 1) >= RESERVATION_BYTES &&
	       row->live.resident_bytes <= row->live.virtual_bytes / 100 * RESERVATION_PERCENT;
}

/* Returns an array of private_allocator with every stack that has anonymous mappings. Lazily
 * freed pages are left out, since nothing fills them. */
static GArray *sum_mappings(const memory_ledger *ledger)
{
	GArray *sums = g_array_new(FALSE, FALSE, sizeof(private_allocator));
	g_auto(index_map) by_bucket = { 0 };
	for (size_t i = 0; i < ledger->entries->len; i++) {
		const ledger_entry *entry = ledger_entry_at(ledger, i);
		if (entry->kind != KIND_MMAP || !entry->details->mapped_path ||
		    !ledger_entry_has_stack(entry) ||
		    profile_facts(ledger->profile, entry->bucket)->heap)
			continue;
		if (index_map_get(&by_bucket, entry->bucket) == INDEX_NONE) {
			index_map_set(&by_bucket, entry->bucket, sums->len);
			private_allocator empty = { .bucket = entry->bucket };
			g_array_append_val(sums, empty);
		}
		extent_add(&g_array_index(sums, private_allocator,
					  index_map_get(&by_bucket, entry->bucket))
				    .size,
			   (extent){ entry->virtual_bytes,
				     entry->resident_bytes - entry->lazy_free_bytes });
	}
	return sums;
}

static int compare_sizes(const void *a, const void *b)
{
	uint64_t left = ((const private_allocator *)a)->size.resident_bytes;
	uint64_t right = ((const private_allocator *)b)->size.resident_bytes;
	return (left < right) - (left > right);
}

GArray *private_allocators_find(const memory_ledger *ledger, uint64_t least_bytes)
{
	GArray *found = g_array_new(FALSE, FALSE, sizeof(private_allocator));
	const dump *loaded = ledger->dump;
	if (!loaded->has_regions)
		return found;

	const run *files = profile_run(ledger->profile);
	g_autoptr(GArray) sums = sum_mappings(ledger);
	for (size_t i = 0; i < sums->len; i++) {
		private_allocator mapped = g_array_index(sums, private_allocator, i);
		if (mapped.size.resident_bytes < least_bytes)
			continue;
		dump_row row = find_row(loaded, buckets_get(files->buckets, mapped.bucket)->id);
		if (row.live.resident_bytes == 0 || row.pooled.virtual_bytes > 0)
			continue;
		mapped.has_filled_late =
			!is_reservation(&row) && has_filled_late(files, ledger->dump_index, &row);
		if (mapped.has_filled_late || is_reservation(&row))
			g_array_append_val(found, mapped);
	}
	g_array_sort(found, compare_sizes);
	return found;
}
