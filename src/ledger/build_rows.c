/* The classic rows, and the ledger that Chromium's dumps make of them. */
#include "base/intern.h"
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

void build_classic_rows(memory_ledger *ledger)
{
	const dump *loaded = ledger->dump;
	const buckets *table = profile_run(ledger->profile)->buckets;
	g_auto(index_map) mapped_rows = { 0 };
	g_array_set_size(ledger->entries, loaded->rows->len);
	for (uint32_t i = 0; i < loaded->rows->len; i++) {
		const dump_row *row = &g_array_index(loaded->rows, dump_row, i);
		if (i + 2 * PREFETCH_DISTANCE < loaded->rows->len) {
			index_map_prefetch(&table->by_id, row[2 * PREFETCH_DISTANCE].bucket_id);
			uint32_t coming = buckets_find(table, row[PREFETCH_DISTANCE].bucket_id);
			if (coming != INDEX_NONE)
				__builtin_prefetch(&table->is_mmap->data[coming]);
		}
		uint32_t index = build_find_bucket(table, row->bucket_id);
		bool is_mmap = index != BUCKET_MISSING && buckets_is_mmap(table, index);
		*ledger_entry_at(ledger, i) = (ledger_entry){
			.kind = is_mmap ? KIND_MMAP : KIND_HEAP,
			.bucket = index,
			.details = &ledger_no_details,
			.resident_bytes = row->live.resident_bytes,
			.virtual_bytes = row->live.virtual_bytes,
			.blocks = dump_row_blocks(row),
			.error_bytes = row->error_bytes,
		};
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

/* Chromium marked neither its allocator's regions nor its profiler's: only their stacks tell. */
static memory_kind kind_by_stack(const memory_ledger *ledger, const ledger_entry *entry)
{
	static const struct {
		const char *part;
		memory_kind kind;
	} marks[] = {
		{ "ProfilerMalloc", KIND_PROFILER },
		{ "MemoryRegionMap::", KIND_PROFILER },
		{ "AllocatedTypeMalloc", KIND_PROFILER },
		{ FORMAT_FRAME_PROFILER, KIND_PROFILER },
		{ "SysAllocator::Alloc", KIND_HEAP_OTHER },
		{ "LowLevelAlloc::Alloc", KIND_HEAP_OTHER },
		{ "DoAllocWithArena", KIND_HEAP_OTHER },
		{ FORMAT_FRAME_ALLOCATOR, KIND_HEAP_OTHER },
	};
	call_stack stack = profile_stack(ledger->profile, entry->bucket);
	for (size_t i = 0; i < G_N_ELEMENTS(marks); i++)
		for (uint32_t depth = 0; depth < stack.depth; depth++)
			if (strstr(call_stack_symbol(stack, depth)->name, marks[i].part))
				return marks[i].kind;
	return entry->kind;
}

static void name_unhooked(memory_ledger *ledger, ledger_entry *entry, GHashTable *binary_paths)
{
	entry_details details = *entry->details;
	if (g_hash_table_contains(binary_paths, details.mapped_path)) {
		entry->kind = KIND_BINARY;
		details.belongs_to = intern(strrchr(details.mapped_path, '/') + 1);
		ledger_set_details(ledger, entry, details);
	} else if (details.mapped_path[0] == '/') {
		entry->kind = KIND_FILE;
	} else if (g_str_has_prefix(details.mapped_path, "[stack")) {
		entry->kind = KIND_STACK;
	}
}

/* Returns the allocator's regions, and leaves their entries empty. */
static extent assign_kinds(memory_ledger *ledger)
{
	g_autoptr(GHashTable) binary_paths = g_hash_table_new(g_str_hash, g_str_equal);
	for (size_t i = 0; i < ledger->dump->mappings->len; i++) {
		const dump_mapping *mapping =
			&g_array_index(ledger->dump->mappings, dump_mapping, i);
		if (mapping_class_of(mapping->path, mapping->permissions) == MAPPING_FILE_EXEC)
			g_hash_table_add(binary_paths, (char *)mapping->path);
	}

	extent allocator = { 0 };
	for (size_t i = 0; i < ledger->entries->len; i++) {
		ledger_entry *entry = ledger_entry_at(ledger, i);
		if (entry->bucket == BUCKET_NONE)
			name_unhooked(ledger, entry, binary_paths);
		else if (entry->kind != KIND_HEAP)
			entry->kind = kind_by_stack(ledger, entry);
		if (entry->kind == KIND_HEAP_OTHER) {
			extent_add(&allocator,
				   (extent){ entry->virtual_bytes, entry->resident_bytes });
			entry->virtual_bytes = entry->resident_bytes = entry->blocks = 0;
		}
	}
	return allocator;
}

/* Takes what it can of the ledger's excess over its total from these kinds. */
static void shrink(memory_ledger *ledger, unsigned kinds)
{
	extent excess = extent_less(ledger_sum(ledger, KINDS_ALL), ledger->dump->stats.total);
	ledger_fit(ledger, kinds, extent_less(ledger_sum(ledger, kinds), excess).resident_bytes);
}

void build_from_rows(memory_ledger *ledger)
{
	build_classic_rows(ledger);
	extent allocator = assign_kinds(ledger);
	ledger_add(ledger, KIND_HEAP_OTHER, BUCKET_NONE,
		   extent_less(allocator, ledger_sum(ledger, KINDS_BLOCKS)));

	const dump *loaded = ledger->dump;
	if (loaded->pieces->len == 0) {
		const extent *rest = loaded->stats.nonprofiled;
		ledger_add(ledger, KIND_BINARY, BUCKET_NONE, rest[MAPPING_FILE_EXEC]);
		ledger_add(ledger, KIND_FILE, BUCKET_NONE, rest[MAPPING_FILE_NONEXEC]);
		ledger_add(ledger, KIND_STACK, BUCKET_NONE, rest[MAPPING_STACK]);
	}

	/* Blocks beyond the allocator's known regions lie in memory that is counted under these. */
	if (allocator.virtual_bytes > 0)
		shrink(ledger, KINDS(KIND_UNKNOWN));
	shrink(ledger, KINDS(KIND_MMAP));
	shrink(ledger, KINDS(KIND_UNKNOWN));
	build_match_total(ledger);
}
