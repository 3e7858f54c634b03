#include "runtime/hooks/rebind.h"

#include "runtime/core/real_functions.h"

#include <link.h>
#include <string.h>
#include <sys/mman.h>

/* The dynamic tables of one loaded file. */
typedef struct {
	const struct dl_phdr_info *file;
	ElfW(Sym) * symbols;
	size_t symbol_count;
	const uint32_t *hash_table; /* In the GNU form, or NULL. */
	size_t relative_count;      /* So many of the first relocations name no symbol. */
	const char *names;
	const ElfW(Rela) * relocations[2];
	size_t relocation_counts[2];
} dynamic_tables;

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

static size_t count_hashed_symbols(const uint32_t *table)
{
	uint32_t last_start = 0;
	for (uint32_t i = 0; i < table[0]; i++)
		last_start = larger(last_start, chain_starts(table)[i]);
	return chain_end(table, last_start);
}

static void read_entry(dynamic_tables *tables, const ElfW(Dyn) * entry)
{
	/* The loader has added the bias to these addresses, unless the section is read-only. */
	uintptr_t bias = tables->file->dlpi_addr, value = entry->d_un.d_val;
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

static dynamic_tables read_tables(const struct dl_phdr_info *file)
{
	dynamic_tables tables = { .file = file };
	for (size_t i = 0; i < file->dlpi_phnum; i++) {
		const ElfW(Dyn) *entry =
			(const void *)(file->dlpi_addr + file->dlpi_phdr[i].p_vaddr);
		for (; file->dlpi_phdr[i].p_type == PT_DYNAMIC && entry->d_tag != DT_NULL; entry++)
			read_entry(&tables, entry);
	}
	return tables.symbols && tables.names ? tables : (dynamic_tables){ .file = file };
}

static int protection_at(const struct dl_phdr_info *file, uintptr_t address)
{
	int protection = 0;
	for (const ElfW(Phdr) *segment = file->dlpi_phdr;
	     segment < file->dlpi_phdr + file->dlpi_phnum; segment++) {
		uintptr_t start = file->dlpi_addr + segment->p_vaddr,
			  end = start + segment->p_memsz;
		if (segment->p_type == PT_GNU_RELRO && address >= page_floor(start) &&
		    address < page_floor(end))
			return PROT_READ;
		if (segment->p_type == PT_LOAD && address >= start && address < end)
			protection = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
				     (segment->p_flags & PF_X ? PROT_EXEC : 0);
	}
	return protection;
}

static bool write_word(const struct dl_phdr_info *file, void *place, uintptr_t value)
{
	uintptr_t page = page_floor((uintptr_t)place);
	size_t size_bytes = (uintptr_t)place + sizeof(value) - page;
	int protection = protection_at(file, (uintptr_t)place);
	bool is_protected = !(protection & PROT_WRITE);
	if (is_protected &&
	    SYSTEM_CALL(SYS_mprotect, page, size_bytes, protection | PROT_WRITE) != 0)
		return false;
	memcpy(place, &value, sizeof(value));
	if (is_protected)
		SYSTEM_CALL(SYS_mprotect, page, size_bytes, protection);
	return true;
}

static bool is_defined_function(const ElfW(Sym) * symbol)
{
	return symbol->st_shndx != SHN_UNDEF && symbol->st_value &&
	       ELF64_ST_TYPE(symbol->st_info) == STT_FUNC;
}

enum {
	REBOUND_LIMIT = 256
};

typedef struct {
	const char *name;
	uintptr_t original, replacement;
} rebound_function;

typedef struct {
	address_range library;
	rebind_choice *choose;
	rebound_function *functions;
	size_t count;
	bool has_failed;
} rebinding;

static int rebind_symbols(struct dl_phdr_info *file, size_t file_bytes, void *data)
{
	(void)file_bytes;
	rebinding *work = data;
	dynamic_tables tables = read_tables(file);
	if (!range_holds(work->library, (uintptr_t)tables.symbols))
		return 0;
	size_t count =
		tables.hash_table ? count_hashed_symbols(tables.hash_table) : tables.symbol_count;
	for (size_t i = 0; i < count && work->count < REBOUND_LIMIT; i++) {
		ElfW(Sym) *symbol = &tables.symbols[i];
		uintptr_t address = file->dlpi_addr + symbol->st_value;
		rebound_function function = { tables.names + symbol->st_name, address, address };
		if (!is_defined_function(symbol) ||
		    !work->choose(function.name, &function.replacement))
			continue;
		/* The loader passes over a symbol whose value is 0. */
		work->has_failed |= !write_word(
			file, &symbol->st_value,
			function.replacement ? function.replacement - file->dlpi_addr : 0);
		work->functions[work->count++] = function;
	}
	return 1;
}

static void rebind_reference(rebinding *work, const dynamic_tables *tables,
			     const ElfW(Rela) * relocation)
{
	int type = ELF64_R_TYPE(relocation->r_info);
	if (type != RELOCATION_JUMP_SLOT && type != RELOCATION_GOT && type != RELOCATION_WORD)
		return;
	const ElfW(Sym) *symbol = &tables->symbols[ELF64_R_SYM(relocation->r_info)];
	bool is_own = range_holds(work->library, (uintptr_t)symbol);
	bool is_weak = ELF64_ST_BIND(symbol->st_info) == STB_WEAK;
	void *slot = (void *)(tables->file->dlpi_addr + relocation->r_offset);
	uintptr_t bound;
	memcpy(&bound, slot, sizeof(bound));
	/* A call that is yet to be bound points into its own file. */
	bool is_lazy = type == RELOCATION_JUMP_SLOT && !range_holds(work->library, bound) != is_own;
	if (!is_lazy && !range_holds(work->library, bound))
		return;
	for (const rebound_function *function = work->functions;
	     function < work->functions + work->count; function++) {
		if (strcmp(function->name, tables->names + symbol->st_name) != 0)
			continue;
		bool keeps_original = is_own || (!function->replacement && !is_weak);
		if (keeps_original ? bound != function->original : bound == function->original)
			work->has_failed |= !write_word(tables->file, slot,
							keeps_original ? function->original
								       : function->replacement);
	}
}

static int rebind_references(struct dl_phdr_info *file, size_t file_bytes, void *work)
{
	(void)file_bytes;
	dynamic_tables tables = read_tables(file);
	for (size_t kind = 0; kind < COUNT_OF(tables.relocations); kind++)
		for (size_t i = kind ? 0 : tables.relative_count;
		     tables.relocations[kind] && i < tables.relocation_counts[kind]; i++)
			rebind_reference(work, &tables, &tables.relocations[kind][i]);
	return 0;
}

bool rebind_library(address_range library, rebind_choice *choose)
{
	static rebound_function functions[REBOUND_LIMIT];
	rebinding work = { library, choose, .functions = functions };
	dl_iterate_phdr(rebind_symbols, &work);
	if (work.count)
		dl_iterate_phdr(rebind_references, &work);
	return !work.has_failed;
}

static int find_definition(struct dl_phdr_info *file, size_t file_bytes, void *name)
{
	(void)file_bytes;
	dynamic_tables tables = read_tables(file);
	if (range_holds(code_ranges.own, (uintptr_t)tables.symbols))
		return 0;
	/* Reading every name would bring megabytes of a large library into memory. */
	uint32_t hash = 5381;
	for (const unsigned char *at = name; *at; at++)
		hash = hash * 33 + *at;
	const uint32_t *table = tables.hash_table;
	uint32_t first = table && table[0] ? chain_starts(table)[hash % table[0]] : 0;
	for (size_t i = first, end = table ? chain_end(table, first) : tables.symbol_count; i < end;
	     i++)
		if (is_defined_function(&tables.symbols[i]) &&
		    strcmp(tables.names + tables.symbols[i].st_name, name) == 0)
			return 1;
	return 0;
}

bool rebind_is_defined_elsewhere(const char *name)
{
	return dl_iterate_phdr(find_definition, (void *)name);
}
