#include "runtime/core/dynamic.h"

#include "runtime/core/loaded_file.h"
#include "runtime/core/loader_lock.h"
#include "runtime/core/real_functions.h"

/* A GNU hash table has a header, a Bloom filter, the first symbol of each chain, and the chains. */
static const uint32_t *chain_starts(const uint32_t *table)
{
	return table + 4 + table[2] * (sizeof(ElfW(Addr)) / sizeof(uint32_t));
}

/* Returns the index after the last symbol of the chain that starts at this one. */
static size_t chain_end(const uint32_t *table, uint32_t symbol)
{
	while (symbol && !(chain_starts(table)[table[0] + symbol - table[1]] & 1))
		symbol++;
	return symbol + 1;
}

const ElfW(Phdr) * dynamic_tls_segment(const struct dl_phdr_info *file)
{
	for (size_t i = 0; i < file->dlpi_phnum; i++)
		if (file->dlpi_phdr[i].p_type == PT_TLS)
			return &file->dlpi_phdr[i];
	return NULL;
}

size_t dynamic_symbol_count(const dynamic_tables *tables)
{
	const uint32_t *table = tables->hash_table;
	if (!table)
		return tables->symbol_count;
	uint32_t last_start = 0;
	for (uint32_t i = 0; i < table[0]; i++)
		last_start = larger(last_start, chain_starts(table)[i]);
	return chain_end(table, last_start);
}

static void read_entry(dynamic_tables *tables, uintptr_t bias, const ElfW(Dyn) * entry)
{
	/* The loader has added the bias to these addresses, unless the section is read-only. */
	uintptr_t value = entry->d_un.d_val;
	void *address = (void *)(value < bias ? value + bias : value);
	if (entry->d_tag == DT_SYMTAB)
		tables->symbols = address;
	else if (entry->d_tag == DT_STRTAB)
		tables->names = address;
	else if (entry->d_tag == DT_GNU_HASH)
		tables->hash_table = address;
	else if (entry->d_tag == DT_RELACOUNT)
		tables->relative_count = value;
	else if (entry->d_tag == DT_HASH)
		tables->symbol_count = ((const uint32_t *)address)[1];
	else if (entry->d_tag == DT_RELA || entry->d_tag == DT_JMPREL)
		tables->relocations[entry->d_tag == DT_JMPREL] = address;
	else if (entry->d_tag == DT_RELASZ || entry->d_tag == DT_PLTRELSZ)
		tables->relocation_counts[entry->d_tag == DT_PLTRELSZ] = value / sizeof(ElfW(Rela));
}

dynamic_tables dynamic_read(uintptr_t bias, const ElfW(Dyn) * entries)
{
	dynamic_tables tables = { 0 };
	for (; entries && entries->d_tag != DT_NULL; entries++)
		read_entry(&tables, bias, entries);
	return tables.symbols && tables.names ? tables : (dynamic_tables){ 0 };
}

dynamic_tables dynamic_read_file(const struct dl_phdr_info *file)
{
	for (size_t i = 0; i < file->dlpi_phnum; i++)
		if (file->dlpi_phdr[i].p_type == PT_DYNAMIC)
			return dynamic_read(
				file->dlpi_addr,
				(const void *)(file->dlpi_addr + file->dlpi_phdr[i].p_vaddr));
	return (dynamic_tables){ 0 };
}

static bool is_same_name(const char *a, const char *b)
{
	for (; *a && *a == *b; a++)
		b++;
	return *a == *b;
}

const ElfW(Sym) * dynamic_find(const dynamic_tables *tables, const char *name)
{
	/* Reading every name would bring megabytes of a large library into memory. */
	uint32_t hash = text_hash(name, SIZE_MAX);
	const uint32_t *table = tables->hash_table;
	uint32_t first = table && table[0] ? chain_starts(table)[hash % table[0]] : 0;
	for (size_t i = first, end = table ? chain_end(table, first) : tables->symbol_count;
	     i < end; i++) {
		const ElfW(Sym) *symbol = &tables->symbols[i];
		if (symbol->st_shndx != SHN_UNDEF && symbol->st_value &&
		    is_same_name(tables->names + symbol->st_name, name))
			return symbol;
	}
	return NULL;
}

const struct link_map *dynamic_file_at(const void *address)
{
	loaded_file found;
	return loaded_file_find((uintptr_t)address, &found) ? found.map : NULL;
}

const struct link_map *dynamic_first_file(void)
{
	const struct link_map *file = dynamic_file_at((void *)dynamic_first_file);
	while (file->l_prev)
		file = file->l_prev;
	return file;
}

int dynamic_each_file(dynamic_visitor *visit, void *data)
{
	if (!loader_lock_is_held())
		return dl_iterate_phdr(visit, data);
	int result = 0;
	for (const struct link_map *map = dynamic_first_file(); map && !result; map = map->l_next) {
		/* A child that was forked during a dlclose may list a file that is unmapped. */
		loaded_file found;
		if (!system_can_read(map->l_ld) ||
		    !loaded_file_find((uintptr_t)map->l_ld, &found) ||
		    !system_can_read((void *)found.start))
			continue;
		size_t count;
		struct dl_phdr_info file = { map->l_addr, map->l_name,
					     .dlpi_phdr = loaded_file_segments(&found, &count) };
		file.dlpi_phnum = count;
		result = visit(&file, sizeof(file), data);
	}
	return result;
}

static int find_definition(struct dl_phdr_info *file, size_t file_bytes, void *name)
{
	(void)file_bytes;
	dynamic_tables tables = dynamic_read_file(file);
	return !range_holds(code_ranges.own, (uintptr_t)tables.symbols) &&
	       dynamic_find(&tables, name);
}

bool dynamic_is_defined_elsewhere(const char *name)
{
	return dynamic_each_file(find_definition, (void *)name);
}
