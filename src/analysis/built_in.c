#include "analysis/built_in.h"

#include "base/intern.h"
#include "format/allocators.h"
#include "symbols/elf/elf_file.h"

enum {
	/* An allocator's own functions that map memory are among this many innermost frames. */
	MAPPER_DEPTH = 4,
};

static const char *search_file(const char *named_by, const char *path)
{
	g_autoptr(elf_file) file = elf_file_open_named(named_by, NULL, path);
	if (!file)
		return NULL;
	byte_span constants = elf_file_section_bytes(file, ".rodata");
	for (size_t i = 0; i < FAMILY_COUNT; i++) {
		const allocator_family *family = &allocator_families[i];
		if ((family->section[0] && elf_file_section(file, family->section)) ||
		    memmem(constants.at, (size_t)(constants.end - constants.at), family->constant,
			   family_constant_bytes(family)))
			return allocator_families[i].name;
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
	for (size_t i = 0; i < FAMILY_COUNT; i++)
		for (size_t part = 0; allocator_families[i].mappers[part][0]; part++)
			if (strstr(function, allocator_families[i].mappers[part]))
				return allocator_families[i].name;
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
