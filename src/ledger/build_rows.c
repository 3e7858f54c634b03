/* The ledger of a dump that has no REGIONS, which is made from its rows of STACKTRACES. */
#include "base/intern.h"
#include "ledger/build.h"
#include "ledger/stack_rows.h"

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
	stack_rows_add(ledger);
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
