#include "analysis/built_in.h"

#include "base/intern.h"
#include "symbols/elf/elf_file.h"

enum {
	/* An allocator's own functions that map memory are among this many innermost frames. */
	MAPPER_DEPTH = 4,
};

static const struct {
	const char *name;
	const char *mappers[4]; /* Parts of those functions' names, which may have any prefix. */
	/* What a stripped file still has. Bare names would match programs that only mention one. */
	const char *constant, *section;
} allocators[] = {
	{ "jemalloc", { "pages_map", "extent_alloc_" }, .constant = "<jemalloc>: " },
	{ "mimalloc", { "mi_os_", "mi_unix_mmap", "mi_prim_alloc" }, .constant = "mimalloc: " },
	{ "tcmalloc",
	  { "tcmalloc::", "TCMalloc_SystemAlloc" },
	  "src/tcmalloc.cc",
	  "google_malloc" },
	{ "PartitionAlloc", { "partition_alloc::" }, .constant = "partition_alloc" },
};

static const char *search_file(const char *named_by, const char *path)
{
	g_autoptr(elf_file) file = elf_file_open_named(named_by, NULL, path);
	if (!file)
		return NULL;
	byte_span constants = elf_file_section_bytes(file, ".rodata");
	for (size_t i = 0; i < G_N_ELEMENTS(allocators); i++) {
		const char *constant = allocators[i].constant;
		/* A prefix of messages ends with a space. Any other constant is a whole string. */
		size_t size_bytes = strlen(constant) + !g_str_has_suffix(constant, " ");
		if ((allocators[i].section && elf_file_section(file, allocators[i].section)) ||
		    memmem(constants.at, (size_t)(constants.end - constants.at), constant,
			   size_bytes))
			return allocators[i].name;
	}
	return NULL;
}

/* A file's constants can take tens of MiB, so each file is searched once. */
static const char *allocator_in_file(const char *named_by, const char *path)
{
	static GMutex lock;
	static GHashTable *by_path;
	g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&lock);
	if (!by_path)
		by_path = g_hash_table_new(NULL, NULL);
	char *key = (char *)intern(path);
	if (!g_hash_table_contains(by_path, key))
		g_hash_table_insert(by_path, key, (char *)search_file(named_by, path));
	return g_hash_table_lookup(by_path, key);
}

static const char *allocator_of_function(const char *function)
{
	for (size_t i = 0; i < G_N_ELEMENTS(allocators); i++)
		for (const char *const *part = allocators[i].mappers; *part; part++)
			if (strstr(function, *part))
				return allocators[i].name;
	return NULL;
}

const char *built_in_allocator(const run_profile *profile, uint32_t index, const char **module)
{
	call_stack stack = profile_stack(profile, index);
	for (uint32_t depth = 0; depth < MIN(stack.depth, MAPPER_DEPTH); depth++) {
		const symbol *frame = call_stack_symbol(stack, depth);
		if (!frame->module || frame->is_script)
			continue;
		const char *name = frame->named ? allocator_of_function(frame->name) : NULL;
		if (!frame->named && depth == 0 && frame->module_path)
			name = allocator_in_file(profile_run(profile)->choice.process->prefix,
						 frame->module_path);
		if (name) {
			*module = intern(frame->module);
			return name;
		}
	}
	return NULL;
}
