#include "ledger/built_in.h"

#include "base/intern.h"
#include "symbols/elf/elf_file.h"

static const char *find_bytes(byte_span within, const char *wanted, size_t size_bytes)
{
	return within.at ? memmem(within.at, (size_t)(within.end - within.at), wanted, size_bytes)
			 : NULL;
}

/* A build's prefix is part of the variable's name, as in _RJEM_MALLOC_CONF. */
static const char *find_profile_variable(byte_span constants)
{
	static const char header[] = "heap_v2/", ending[] = "MALLOC_CONF";
	if (!find_bytes(constants, header, strlen(header)))
		return NULL;
	const char *first = (const char *)constants.at, *found;
	while ((found = find_bytes(constants, ending, sizeof(ending)))) {
		const char *start = found;
		while (start > first && (g_ascii_isupper(start[-1]) || start[-1] == '_'))
			start--;
		/* Messages also end with the bare name. */
		if (start == first || start[-1] != ' ')
			return intern(start);
		constants.at = (const uint8_t *)found + sizeof(ending);
	}
	return intern(ending);
}

/* The first mark is a function. Another may be a variable, which a stripped file still exports. */
static bool exports_mark(const elf_file *file, const allocator_family *family)
{
	const char *mark = family->marks[0];
	return *mark && find_bytes(elf_file_section_bytes(file, ".dynstr"), mark, strlen(mark) + 1);
}

static built_in_allocators search_file(const char *named_by, const char *path)
{
	built_in_allocators found = { 0 };
	g_autoptr(elf_file) file = elf_file_open_named(named_by, NULL, path);
	if (!file)
		return found;
	byte_span constants = elf_file_section_bytes(file, ".rodata");
	for (family_id id = 0; id < FAMILY_COUNT; id++) {
		const allocator_family *family = &allocator_families[id];
		if (!(*family->section && elf_file_section(file, family->section)) &&
		    !find_bytes(constants, family->constant, family_constant_bytes(family)))
			continue;
		found.families |= 1U << id;
		found.is_stripped |=
			!elf_file_section(file, ".symtab") && !exports_mark(file, family);
	}
	if (found.families & 1U << FAMILY_JEMALLOC)
		found.profile_variable = find_profile_variable(constants);
	return found;
}

/* A file's constants can take tens of MiB. */
built_in_allocators built_in_search(const char *named_by, const char *path)
{
	static GMutex lock;
	static GHashTable *by_path;
	g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&lock);
	if (!by_path)
		by_path = g_hash_table_new(NULL, NULL);
	char *key = (char *)intern(path);
	built_in_allocators *found = g_hash_table_lookup(by_path, key);
	if (!found) {
		found = g_new(built_in_allocators, 1);
		*found = search_file(named_by, path);
		g_hash_table_insert(by_path, key, found);
	}
	return *found;
}

family_id built_in_family_of_function(const char *function)
{
	for (family_id id = 0; id < FAMILY_COUNT; id++)
		for (size_t i = 0; *allocator_families[id].mappers[i]; i++)
			if (strstr(function, allocator_families[id].mappers[i]))
				return id;
	return FAMILY_COUNT;
}

family_id built_in_family_of_mapping(const char *path)
{
	static const char opening[] = "[anon:";
	for (family_id id = 0; g_str_has_prefix(path, opening) && id < FAMILY_COUNT; id++)
		if (g_str_has_prefix(path + strlen(opening), allocator_families[id].mapping_name))
			return id;
	return FAMILY_COUNT;
}
