#include "runtime/hooks/rebind.h"

#include "runtime/core/dynamic.h"
#include "runtime/core/real_functions.h"

#include <link.h>
#include <string.h>
#include <sys/mman.h>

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
	dynamic_tables tables = dynamic_read_file(file);
	if (!range_holds(work->library, (uintptr_t)tables.symbols))
		return 0;
	size_t count = dynamic_symbol_count(&tables);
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

static void rebind_reference(rebinding *work, const struct dl_phdr_info *file,
			     const dynamic_tables *tables, const ElfW(Rela) * relocation)
{
	int type = ELF64_R_TYPE(relocation->r_info);
	if (type != RELOCATION_JUMP_SLOT && type != RELOCATION_GOT && type != RELOCATION_WORD)
		return;
	const ElfW(Sym) *symbol = &tables->symbols[ELF64_R_SYM(relocation->r_info)];
	bool is_own = range_holds(work->library, (uintptr_t)symbol);
	bool is_weak = ELF64_ST_BIND(symbol->st_info) == STB_WEAK;
	void *slot = (void *)(file->dlpi_addr + relocation->r_offset);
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
			work->has_failed |= !write_word(file, slot,
							keeps_original ? function->original
								       : function->replacement);
	}
}

static int rebind_references(struct dl_phdr_info *file, size_t file_bytes, void *work)
{
	(void)file_bytes;
	dynamic_tables tables = dynamic_read_file(file);
	for (size_t kind = 0; kind < COUNT_OF(tables.relocations); kind++)
		for (size_t i = kind ? 0 : tables.relative_count;
		     tables.relocations[kind] && i < tables.relocation_counts[kind]; i++)
			rebind_reference(work, file, &tables, &tables.relocations[kind][i]);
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
