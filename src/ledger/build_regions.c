/* The ledger of a dump that dmprof wrote, as THE LEDGER in dmprof-dump(5) gives it. */
#include "base/intern.h"
#include "ledger/apportion.h"
#include "ledger/build.h"
#include "ledger/closed_heaps.h"
#include "ledger/go_heap.h"
#include "ledger/holders.h"

#include <math.h>

/* ERROR is that of the virtual bytes, of which the resident ones are a share. */
static uint64_t resident_error(const dump_row *row, uint64_t resident_bytes)
{
	if (row->live.virtual_bytes == 0)
		return 0;
	return (uint64_t)((unsigned __int128)row->error_bytes *
			  MIN(resident_bytes, row->live.virtual_bytes) / row->live.virtual_bytes);
}

/*
 * Divides a host's sharing between its entry and, in pooled, the blocks that were carved from it.
 */
static void split_sharing(ledger_entry *entry, sharing host, uint64_t host_bytes, sharing *pooled)
{
	entry->sharing = apportion_part(host, entry->resident_bytes, host_bytes);
	sharing_add(&pooled[entry->kind],
		    apportion_part(host, host_bytes - entry->resident_bytes, host_bytes));
}

/* mapped_rows gets the index of each row that is an mmap bucket's, by bucket id. */
static void add_blocks(memory_ledger *ledger, const buckets *table, index_map *mapped_rows,
		       sharing *pooled)
{
	const dump *loaded = ledger->dump;
	for (uint32_t i = 0; i < loaded->rows->len; i++) {
		const dump_row *row = &g_array_index(loaded->rows, dump_row, i);
		uint32_t index = build_find_row_bucket(loaded, table, row->bucket_id);
		/*
		 * Where a .buckets file is lost, the pieces still tell which buckets were mmap's.
		 */
		if (index != BUCKET_NONE &&
		    (index_map_get(mapped_rows, row->bucket_id) != INDEX_NONE ||
		     (index != BUCKET_MISSING && buckets_is_mmap(table, index)))) {
			index_map_set(mapped_rows, row->bucket_id, i + 1);
			continue;
		}
		ledger_entry *entry =
			ledger_add(ledger, KIND_HEAP, index, extent_less(row->live, row->pooled));
		entry->blocks = dump_row_blocks(row);
		entry->error_bytes = resident_error(row, entry->resident_bytes);
		split_sharing(entry, row->live_sharing, row->live.resident_bytes, pooled);
		if (row->slack_bytes)
			ledger_add(ledger, KIND_HEAP_SLACK, index,
				   (extent){ row->slack_bytes, row->slack_bytes })
				->sharing = apportion_part(row->slack_sharing, row->slack_bytes,
							   row->slack_bytes);
	}
}

/* Returns the module of a binary's piece, the thread of a stack's, or NULL. */
static const char *belonging_of(const dump_piece *piece, const char *mapped_path)
{
	const char *text = piece->text;
	if (piece->kind == KIND_BINARY) {
		const char *path = *text ? text : mapped_path, *slash = strrchr(path, '/');
		text = slash ? slash + 1 : path;
	} else if (piece->kind != KIND_STACK) {
		return NULL;
	}
	return *text ? intern(text) : NULL;
}

static ledger_entry *add_piece(memory_ledger *ledger, const buckets *table, const dump_piece *piece,
			       index_map *mapped_rows)
{
	const dump *loaded = ledger->dump;
	bool is_charged = piece->has_bucket && piece->kind != KIND_BINARY;
	ledger_entry *entry =
		ledger_add(ledger, piece->kind,
			   is_charged ? build_find_bucket(table, piece->bucket_id) : BUCKET_NONE,
			   extent_less(piece->size, piece->pooled));
	entry_details details = ledger_mapping_details(
		&g_array_index(loaded->mappings, dump_mapping, piece->mapping));
	details.belongs_to = belonging_of(piece, details.mapped_path);
	details.is_unreserved = piece->is_unreserved;
	/* The name is written as a kernel that supports PR_SET_VMA shows it. */
	if (piece->kind == KIND_MMAP && *piece->text && details.mapped_path[0] != '/' &&
	    !g_str_has_prefix(details.mapped_path, "[anon")) {
		g_autofree char *name = g_strdup_printf("[anon:%s]", piece->text);
		details.mapped_path = intern(name);
	}
	/* Creating a thread is no allocation, so the stack has a caller but no owner. */
	if (piece->kind == KIND_STACK && ledger_entry_has_stack(entry)) {
		details.creator = entry->bucket + 1;
		entry->bucket = BUCKET_NONE;
	}
	ledger_set_details(ledger, entry, details);

	/* A bucket's first piece takes its count of mappings. */
	if (is_charged && piece->kind != KIND_PROFILER) {
		uint32_t row_number = index_map_get(mapped_rows, piece->bucket_id);
		if (row_number > 0)
			entry->blocks = dump_row_blocks(
				&g_array_index(loaded->rows, dump_row, row_number - 1));
		index_map_set(mapped_rows, piece->bucket_id, 0);
	}
	return entry;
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

/* The allocator's pieces together. They become the heap's kinds, not entries of their own. */
typedef struct {
	extent size;
	sharing sharing;
	uint64_t lazy_free_bytes;
} allocator_memory;

/* The kernel counts lazily freed pages by mapping, so each piece gets its part of them. */
static allocator_memory add_pieces(memory_ledger *ledger, const buckets *table,
				   index_map *mapped_rows, sharing *pooled)
{
	const dump *loaded = ledger->dump;
	const dump_piece *pieces = (const dump_piece *)loaded->pieces->data;
	g_autofree uint64_t *mapping_bytes = g_new0(uint64_t, loaded->mappings->len);
	for (size_t i = 0; i < loaded->pieces->len; i++)
		mapping_bytes[pieces[i].mapping] += pieces[i].size.resident_bytes;

	allocator_memory allocator = { 0 };
	for (size_t i = 0; i < loaded->pieces->len; i++) {
		const dump_piece *piece = &pieces[i];
		const dump_mapping *mapping =
			&g_array_index(loaded->mappings, dump_mapping, piece->mapping);
		uint64_t lazy_free_bytes =
			ledger_pro_rata(mapping->pages.lazy_free_bytes, piece->size.resident_bytes,
					mapping_bytes[piece->mapping]);
		if (piece->kind == KIND_HEAP_OTHER) {
			extent_add(&allocator.size, piece->size);
			sharing_add(&allocator.sharing, piece->sharing);
			allocator.lazy_free_bytes += lazy_free_bytes;
			continue;
		}
		ledger_entry *entry = add_piece(ledger, table, piece, mapped_rows);
		split_sharing(entry, piece->sharing, piece->size.resident_bytes, pooled);
		entry->lazy_free_bytes = MIN(lazy_free_bytes, entry->resident_bytes);
	}
	return allocator;
}

static void add_pools(memory_ledger *ledger, const buckets *table, const sharing *pooled)
{
	size_t first = ledger->entries->len;
	for (size_t i = 0; i < ledger->dump->pools->len; i++) {
		const dump_pool *pool = &g_array_index(ledger->dump->pools, dump_pool, i);
		ledger_add(ledger, pool->kind, build_find_bucket(table, pool->bucket_id),
			   pool->size)
			->blocks = pool->blocks;
	}
	for (memory_kind kind = 0; kind < KIND_COUNT; kind++)
		apportion_sharing((entry_set){ ledger, first, .kinds = KINDS(kind) }, pooled[kind]);
}

/* Returns the sharing of the whole process, which is none in a dump that does not know it. */
static sharing total_sharing(const dump_meta *meta)
{
	if (!meta->has_sharing)
		return (sharing){ 0 };
	uint64_t private_bytes = dump_meta_total(meta, VALUE_PRIVATE);
	return (sharing){ meta->total_bytes - private_bytes,
			  dump_meta_total(meta, VALUE_PROPORTIONAL) - private_bytes };
}

/* Takes the pages that were found free out of rest, which is what the live blocks leave. */
static void add_free_pages(memory_ledger *ledger, extent *rest)
{
	const dump_meta *meta = &ledger->dump->meta;
	extent found = meta->heap_free.pages, left = extent_less(*rest, found);
	ledger_entry *entry =
		ledger_add(ledger, KIND_HEAP_FREE, BUCKET_NONE, extent_less(*rest, left));
	uint64_t private_bytes = MIN(meta->heap_free.private_bytes, found.resident_bytes);
	sharing shared = { found.resident_bytes - private_bytes,
			   MAX(meta->heap_free.proportional_bytes, private_bytes) - private_bytes };
	entry->sharing = apportion_part(shared, entry->resident_bytes, found.resident_bytes);
	*rest = left;
}

/*
 * Takes each built-in allocator's free pages out of rest. They are the pieces that have its name.
 */
static void add_built_in_free_pages(memory_ledger *ledger, extent *rest)
{
	const GArray *pieces = ledger->dump->pieces;
	size_t first = ledger->entries->len;
	for (size_t i = 0; i < pieces->len; i++) {
		const dump_piece *piece = &g_array_index(pieces, dump_piece, i);
		if (piece->kind != KIND_HEAP_OTHER || !strstr(piece->text, FORMAT_BUILT_INTO))
			continue;
		const char *name = intern(piece->text);
		size_t index = first;
		while (index < ledger->entries->len &&
		       ledger_entry_at(ledger, index)->details->belongs_to != name)
			index++;
		if (index == ledger->entries->len)
			ledger_set_details(
				ledger,
				ledger_add(ledger, KIND_HEAP_FREE, BUCKET_NONE, (extent){ 0 }),
				(entry_details){ .belongs_to = name });
		extent left = extent_less(*rest, piece->size), taken = extent_less(*rest, left);
		ledger_entry_at(ledger, index)->virtual_bytes += taken.virtual_bytes;
		ledger_entry_at(ledger, index)->resident_bytes += taken.resident_bytes;
		*rest = left;
	}
}

/*
 * Blocks that exceed the allocator's memory by more than sampling explains lie in memory that was
 * not recognized, if there is enough of that. Returns how many bytes it moved out of those rows.
 */
static uint64_t take_unrecognized(memory_ledger *ledger, uint64_t allocator_bytes)
{
	enum {
		STANDARD_ERRORS = 3
	};
	if (ledger->dump->meta.coverage != COVERAGE_SAMPLED)
		return 0;
	double variance = 0;
	for (size_t i = 0; i < ledger->entries->len; i++)
		variance += pow((double)ledger_entry_at(ledger, i)->error_bytes, 2);
	uint64_t block_bytes = ledger_sum(ledger, KINDS_BLOCKS).resident_bytes;
	uint64_t unknown_bytes = ledger_sum(ledger, KINDS(KIND_UNKNOWN)).resident_bytes;
	double unexplained_bytes =
		(double)block_bytes - (double)allocator_bytes - STANDARD_ERRORS * sqrt(variance);
	if (unexplained_bytes <= 0 || unexplained_bytes > (double)unknown_bytes)
		return 0;
	uint64_t taken_bytes = MIN(block_bytes - allocator_bytes, unknown_bytes);
	ledger_fit(ledger, KINDS(KIND_UNKNOWN), unknown_bytes - taken_bytes);
	return taken_bytes;
}

void build_from_regions(memory_ledger *ledger, const buckets *table)
{
	const dump *loaded = ledger->dump;

	/* By the id of each mmap bucket: 1 more than its row's index, or 0 with no row to count. */
	g_auto(index_map) mapped_rows = { 0 };
	for (size_t i = 0; i < loaded->pieces->len; i++)
		index_map_set(&mapped_rows, g_array_index(loaded->pieces, dump_piece, i).bucket_id,
			      0);
	sharing pooled[KIND_COUNT] = { 0 };
	add_blocks(ledger, table, &mapped_rows, pooled);
	allocator_memory allocator = add_pieces(ledger, table, &mapped_rows, pooled);
	add_pools(ledger, table, pooled);
	holders_divide(ledger, table);

	ledger->unrecognized_heap_bytes = take_unrecognized(ledger, allocator.size.resident_bytes);
	allocator.size.resident_bytes += ledger->unrecognized_heap_bytes;
	ledger_fit(ledger, KINDS_BLOCKS, allocator.size.resident_bytes);
	memory_kind rest =
		loaded->meta.coverage == COVERAGE_EXACT ? KIND_HEAP_FREE : KIND_HEAP_OTHER;
	extent unused = extent_less(allocator.size, ledger_sum(ledger, KINDS_BLOCKS));
	if (loaded->meta.heap_free.reach)
		add_free_pages(ledger, &unused);
	/* No block from before an attach lies in what a built-in allocator has mapped since. */
	if (rest == KIND_HEAP_FREE ||
	    (loaded->meta.coverage == COVERAGE_PARTIAL && loaded->meta.is_attached &&
	     loaded->meta.unrecorded_seconds == 0))
		add_built_in_free_pages(ledger, &unused);
	ledger_add(ledger, rest, BUCKET_NONE, unused);
	entry_set heap = { ledger, 0, KINDS_BLOCKS | KINDS(KIND_HEAP_FREE) | KINDS(rest),
			   KINDS(rest) };
	apportion_sharing(heap, allocator.sharing);
	apportion_lazy_free(heap, allocator.lazy_free_bytes);

	build_match_total(ledger);
	apportion_sharing((entry_set){ ledger, .kinds = KINDS_ALL }, total_sharing(&loaded->meta));
	go_heap_divide(ledger, table);
	closed_heaps_divide(ledger, table);
}
