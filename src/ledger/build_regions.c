/* The ledger of a dump that dmprof wrote, as THE LEDGER in dmprof-dump(5) gives it. */
#include "base/intern.h"
#include "ledger/build.h"

/* ERROR is that of the virtual bytes, of which the resident ones are a share. */
static uint64_t resident_error(const dump_row *row, uint64_t resident_bytes)
{
	if (row->live.virtual_bytes == 0)
		return 0;
	return (uint64_t)((unsigned __int128)row->error_bytes *
			  MIN(resident_bytes, row->live.virtual_bytes) / row->live.virtual_bytes);
}

/* mapped_rows gets the index of each row that is an mmap bucket's, by bucket id. */
static void add_blocks(memory_ledger *ledger, const buckets *table, index_map *mapped_rows)
{
	const dump *loaded = ledger->dump;
	for (uint32_t i = 0; i < loaded->rows->len; i++) {
		const dump_row *row = &g_array_index(loaded->rows, dump_row, i);
		uint32_t index = build_find_bucket(table, row->bucket_id);
		/* Where a .buckets file is lost, the pieces still tell which buckets were mmap's.
		 */
		if (index_map_get(mapped_rows, row->bucket_id) != INDEX_NONE ||
		    (index != BUCKET_MISSING && buckets_is_mmap(table, index))) {
			index_map_set(mapped_rows, row->bucket_id, i + 1);
			continue;
		}
		ledger_entry *entry =
			ledger_add(ledger, KIND_HEAP, index, extent_less(row->live, row->pooled));
		entry->blocks = dump_row_blocks(row);
		entry->error_bytes = resident_error(row, entry->resident_bytes);
		if (row->slack_bytes)
			ledger_add(ledger, KIND_HEAP_SLACK, index,
				   (extent){ row->slack_bytes, row->slack_bytes });
	}
}

static void set_holder(ledger_entry *entry, const char *text)
{
	if (entry->kind == KIND_BINARY) {
		const char *path = *text ? text : entry->mapped_path, *slash = strrchr(path, '/');
		text = slash ? slash + 1 : path;
	} else if (entry->kind != KIND_STACK) {
		return;
	}
	entry->holder = *text ? intern(text) : NULL;
}

static void add_piece(memory_ledger *ledger, const buckets *table, const dump_piece *piece,
		      index_map *mapped_rows)
{
	const dump *loaded = ledger->dump;
	bool is_charged = piece->has_bucket && piece->kind != KIND_BINARY;
	ledger_entry *entry =
		ledger_add(ledger, piece->kind,
			   is_charged ? build_find_bucket(table, piece->bucket_id) : BUCKET_NONE,
			   extent_less(piece->size, piece->pooled));
	ledger_entry_set_mapping(entry,
				 &g_array_index(loaded->mappings, dump_mapping, piece->mapping));
	set_holder(entry, piece->text);

	/* A bucket's first piece takes its count of mappings. */
	if (is_charged && piece->kind != KIND_PROFILER) {
		uint32_t row_number = index_map_get(mapped_rows, piece->bucket_id);
		if (row_number > 0)
			entry->blocks = dump_row_blocks(
				&g_array_index(loaded->rows, dump_row, row_number - 1));
		index_map_set(mapped_rows, piece->bucket_id, 0);
	}
}

void build_match_total(memory_ledger *ledger)
{
	extent total = ledger->dump->stats.total;
	ledger_fit(ledger, KINDS_ALL, total.resident_bytes);
	extent rest = extent_less(total, ledger_sum(ledger, KINDS_ALL));
	if (rest.resident_bytes > 0 || !ledger->dump->has_regions)
		ledger_add(ledger, KIND_UNKNOWN, BUCKET_NONE, rest);
	ledger_prune(ledger);
}

void build_from_regions(memory_ledger *ledger)
{
	const dump *loaded = ledger->dump;
	const buckets *table = profile_run(ledger->profile)->buckets;

	/* By the id of each mmap bucket: 1 more than its row's index, or 0 with no row to count. */
	g_auto(index_map) mapped_rows = { 0 };
	for (size_t i = 0; i < loaded->pieces->len; i++)
		index_map_set(&mapped_rows, g_array_index(loaded->pieces, dump_piece, i).bucket_id,
			      0);
	add_blocks(ledger, table, &mapped_rows);

	extent allocator = { 0 };
	for (size_t i = 0; i < loaded->pieces->len; i++) {
		const dump_piece *piece = &g_array_index(loaded->pieces, dump_piece, i);
		if (piece->kind == KIND_HEAP_OTHER)
			extent_add(&allocator, piece->size);
		else
			add_piece(ledger, table, piece, &mapped_rows);
	}
	for (size_t i = 0; i < loaded->pools->len; i++) {
		const dump_pool *pool = &g_array_index(loaded->pools, dump_pool, i);
		ledger_add(ledger, pool->kind, build_find_bucket(table, pool->bucket_id),
			   pool->size)
			->blocks = pool->blocks;
	}

	ledger_fit(ledger, KINDS_BLOCKS, allocator.resident_bytes);
	ledger_add(ledger,
		   loaded->meta.coverage == COVERAGE_EXACT ? KIND_HEAP_FREE : KIND_HEAP_OTHER,
		   BUCKET_NONE, extent_less(allocator, ledger_sum(ledger, KINDS_BLOCKS)));
	build_match_total(ledger);
}
