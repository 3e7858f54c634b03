#include "format/allocators.h"

#include <stddef.h>

const allocator_family allocator_families[FAMILY_COUNT] = {
	[FAMILY_JEMALLOC] = {
		.name = "jemalloc",
		.constant = "<jemalloc>: ",
		.mappers = { "pages_map", "extent_alloc_" },
		.mapping_name = "jemalloc",
		.maps_unreserved = true,
		.entries = ENTRIES_STANDARD,
		.marks = { "mallocx", "sdallocx", "malloc_conf" },
		.slow_paths = { "malloc_default", "free_default", "sdallocx_default" },
		.purgers = { "mallctl" },
		.purge = PURGE_BY_MALLCTL,
	},
	[FAMILY_MIMALLOC] = {
		.name = "mimalloc",
		.constant = "mimalloc: ",
		.mappers = { "mi_os_", "unix_mmap", "mi_prim_alloc" },
		.mapping_name = "mimalloc",
		.maps_unreserved = true,
		.entries = ENTRIES_MIMALLOC,
		.marks = { "mi_free", "mi_malloc", "mi_malloc_aligned" },
		.slow_paths = { "mi_malloc_generic", "mi_free_generic", "mi_free_generic_local",
				"mi_free_generic_mt" },
		.purgers = { "mi_collect" },
		.purge = PURGE_WITH_TRUE,
	},
	[FAMILY_TCMALLOC] = {
		.name = "tcmalloc",
		.constant = "src/tcmalloc.cc",
		.section = "google_malloc",
		.mappers = { "tcmalloc::", "TCMalloc_SystemAlloc" },
		.mapping_name = "tcmalloc",
		.entries = ENTRIES_TCMALLOC,
		.marks = { "tc_malloc", "TCMallocInternalNew" },
		.purgers = { "MallocExtension_ReleaseFreeMemory",
			     "MallocExtension_Internal_ReleaseMemoryToSystem" },
		.purge = PURGE_WITH_ALL_BYTES,
	},
	[FAMILY_PARTITION_ALLOC] = {
		.name = "PartitionAlloc",
		.constant = "partition_alloc",
		.mappers = { "partition_alloc::" },
		.mapping_name = "partition_alloc",
		.entries = ENTRIES_NONE,
	},
};

typedef struct {
#define ENTRY(name, ...) char of_##name[sizeof(#name)];
#include "format/allocator_entries.h"
#undef ENTRY
} entry_names;

static const entry_names names = {
#define ENTRY(name, ...) #name,
#include "format/allocator_entries.h"
#undef ENTRY
};

const allocator_entry allocator_entries[ENTRY_COUNT] = {
#define NONE ENTRY_NO_ARGUMENT
#define ENTRY(name, ...) { offsetof(entry_names, of_##name), GROUP, __VA_ARGS__ },
#include "format/allocator_entries.h"
#undef ENTRY
};

const char *allocator_entry_name(const allocator_entry *entry)
{
	return (const char *)&names + entry->name_offset;
}
