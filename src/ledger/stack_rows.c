#include "ledger/stack_rows.h"

#include "ledger/build.h"

static void place_in(memory_ledger *ledger, ledger_entry *entry, const dump_mapping *mapping)
{
	ledger_set_details(ledger, entry, ledger_mapping_details(mapping));
	entry->kind = mapping->path[0] == '/' ? KIND_FILE : KIND_MMAP;
}

/* A row's entry takes the mapping of its first piece, and gives up the pieces that differ. */
static void split_row(memory_ledger *ledger, uint32_t entry_index, const dump_piece *piece)
{
	const dump_mapping *mapping =
		&g_array_index(ledger->dump->mappings, dump_mapping, piece->mapping);
	ledger_entry *row = ledger_entry_at(ledger, entry_index);
	if (!row->details->mapped_path)
		place_in(ledger, row, mapping);
	if (g_str_equal(row->details->mapped_path, mapping->path) &&
	    g_str_equal(row->details->mapped_permission, mapping->permissions))
		return;

	extent taken = { MIN(piece->size.virtual_bytes, row->virtual_bytes),
			 MIN(piece->size.resident_bytes, row->resident_bytes) };
	row->virtual_bytes -= taken.virtual_bytes;
	row->resident_bytes -= taken.resident_bytes;
	place_in(ledger, ledger_add(ledger, KIND_MMAP, row->bucket, taken), mapping);
}

void stack_rows_add(memory_ledger *ledger)
{
	const dump *loaded = ledger->dump;
	const buckets *table = profile_run(ledger->profile)->buckets;
	g_auto(index_map) mapped_rows = { 0 };
	g_array_set_size(ledger->entries, loaded->rows->len);
	for (uint32_t i = 0; i < loaded->rows->len; i++) {
		const dump_row *row = &g_array_index(loaded->rows, dump_row, i);
		if (i + 2 * PREFETCH_DISTANCE < loaded->rows->len) {
			__builtin_prefetch(
				&row[MIN(4 * PREFETCH_DISTANCE, loaded->rows->len - 1 - i)]);
			index_map_prefetch(&table->by_id, row[2 * PREFETCH_DISTANCE].bucket_id);
			uint32_t coming = buckets_find(table, row[PREFETCH_DISTANCE].bucket_id);
			if (coming != INDEX_NONE)
				__builtin_prefetch(&table->is_mmap->data[coming]);
		}
		uint32_t index = build_find_bucket(table, row->bucket_id);
		bool is_mmap = index != BUCKET_MISSING && buckets_is_mmap(table, index);
		/* A copy is faster than ledger_add, and than the zeroing of a compound literal. */
		static const ledger_entry empty = { .details = &ledger_no_details };
		ledger_entry *entry = ledger_entry_at(ledger, i);
		*entry = empty;
		entry->kind = is_mmap ? KIND_MMAP : KIND_HEAP;
		entry->bucket = index;
		entry->resident_bytes = row->live.resident_bytes;
		entry->virtual_bytes = row->live.virtual_bytes;
		entry->blocks = dump_row_blocks(row);
		entry->error_bytes = row->error_bytes;
		if (loaded->pieces->len > 0 && is_mmap)
			index_map_set(&mapped_rows, row->bucket_id, i);
	}

	for (size_t i = 0; i < loaded->pieces->len; i++) {
		const dump_piece *piece = &g_array_index(loaded->pieces, dump_piece, i);
		uint32_t row_index = index_map_get(&mapped_rows, piece->bucket_id);
		if (!piece->has_bucket)
			ledger_set_details(
				ledger, ledger_add(ledger, KIND_UNKNOWN, BUCKET_NONE, piece->size),
				ledger_mapping_details(&g_array_index(
					loaded->mappings, dump_mapping, piece->mapping)));
		else if (row_index != INDEX_NONE)
			split_row(ledger, row_index, piece);
	}
}
