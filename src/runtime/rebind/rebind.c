#include "runtime/rebind/rebind.h"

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

/* Pages that have been made writable, and the protection that they must get back. */
typedef struct {
	address_range pages;
	int protection;
} opened_pages;

static void close_pages(opened_pages *opened)
{
	if (opened->pages.end)
		SYSTEM_CALL(SYS_mprotect, opened->pages.start,
			    opened->pages.end - opened->pages.start, opened->protection);
	opened->pages = (address_range){ 0 };
}

/*
 * It leaves a word that no longer holds old, since the program may be writing to it too. The page
 * stays writable until close_pages(), since the next word is mostly on it too.
 */
static bool write_opening(opened_pages *opened, const struct dl_phdr_info *file, void *place,
			  uintptr_t old, uintptr_t value)
{
	address_range pages = { page_floor((uintptr_t)place),
				page_ceiling((uintptr_t)place + sizeof(value)) };
	int protection = protection_at(file, (uintptr_t)place);
	if (!(protection & PROT_WRITE) &&
	    (pages.start != opened->pages.start || pages.end != opened->pages.end)) {
		close_pages(opened);
		if (SYSTEM_CALL(SYS_mprotect, pages.start, pages.end - pages.start,
				protection | PROT_WRITE) != 0)
			return false;
		*opened = (opened_pages){ pages, protection };
	}
	if ((uintptr_t)place % sizeof(value))
		memcpy(place, &value, sizeof(value));
	else
		atomic_compare_exchange_strong((_Atomic uintptr_t *)place, &old, value);
	return true;
}

static bool write_word(const struct dl_phdr_info *file, void *place, uintptr_t old, uintptr_t value)
{
	opened_pages opened = { 0 };
	bool is_written = write_opening(&opened, file, place, old, value);
	close_pages(&opened);
	return is_written;
}

static bool is_defined_function(const ElfW(Sym) * symbol)
{
	return symbol->st_shndx != SHN_UNDEF && symbol->st_value &&
	       ELF64_ST_TYPE(symbol->st_info) == STT_FUNC;
}

enum {
	REBOUND_LIMIT = 384,
};

typedef struct {
	const char *name; /* It is read only if a reference to the replacement is found. */
	uintptr_t original, replacement;
} rebound_function;

static struct {
	rebound_function functions[REBOUND_LIMIT];
	size_t count;
} rebound;

/* A word that the loader has filled with a symbol's address. */
typedef struct {
	const struct dl_phdr_info *file;
	const ElfW(Sym) * symbol;
	const char *name;
	void *slot;
	int type;
} reference;

typedef struct rebinding rebinding;
struct rebinding {
	void (*visit)(rebinding *work, const reference *found);
	address_range library;
	rebind_choice *choose;
	rebind_scope scope;
	size_t first; /* The first of the rebound functions that is this library's. */
	bool has_failed;
};

static int rebind_symbols(struct dl_phdr_info *file, size_t file_bytes, void *data)
{
	(void)file_bytes;
	rebinding *work = data;
	dynamic_tables tables = dynamic_read_file(file);
	if (!range_holds(work->library, (uintptr_t)tables.symbols))
		return 0;
	size_t count = dynamic_symbol_count(&tables);
	opened_pages opened = { 0 };
	for (size_t i = 0; i < count && rebound.count < REBOUND_LIMIT; i++) {
		ElfW(Sym) *symbol = &tables.symbols[i];
		uintptr_t address = file->dlpi_addr + symbol->st_value;
		rebound_function function = { tables.names + symbol->st_name, address, address };
		if (!is_defined_function(symbol) ||
		    !work->choose(function.name, &function.replacement))
			continue;
		rebound.functions[rebound.count++] = function;
		if (work->scope == REBIND_PLT_CALLS)
			continue;
		/* The loader passes over a symbol whose value is 0. */
		work->has_failed |= !write_opening(
			&opened, file, &symbol->st_value, symbol->st_value,
			function.replacement ? function.replacement - file->dlpi_addr : 0);
	}
	close_pages(&opened);
	return 1;
}

static uintptr_t read_word(const void *place)
{
	uintptr_t value;
	memcpy(&value, place, sizeof(value));
	return value;
}

/*
 * The loader would bind a lazy call to the original, since the library's symbols stay as they are.
 */
static void rebind_plt_call(rebinding *work, const reference *found)
{
	if (found->type != RELOCATION_JUMP_SLOT ||
	    range_holds(work->library, (uintptr_t)found->symbol))
		return;
	uintptr_t bound = read_word(found->slot);
	bool is_lazy = found->symbol->st_shndx == SHN_UNDEF && protection_at(found->file, bound);
	for (const rebound_function *function = rebound.functions + work->first;
	     function < rebound.functions + rebound.count; function++)
		if ((is_lazy || bound == function->original) &&
		    strcmp(function->name, found->name) == 0)
			work->has_failed |=
				!write_word(found->file, found->slot, bound, function->replacement);
}

static void rebind_reference(rebinding *work, const reference *found)
{
	bool is_own = range_holds(work->library, (uintptr_t)found->symbol);
	bool is_weak = ELF64_ST_BIND(found->symbol->st_info) == STB_WEAK;
	bool is_spared = is_own && work->scope == REBIND_OTHERS_CALLS;
	uintptr_t bound = read_word(found->slot);
	/* A call that is yet to be bound points into its own file. */
	if (!range_holds(work->library, bound) && (found->type != RELOCATION_JUMP_SLOT || is_own))
		return;
	for (const rebound_function *function = rebound.functions + work->first;
	     function < rebound.functions + rebound.count; function++) {
		bool keeps_original = is_spared || (!function->replacement && !is_weak);
		if ((keeps_original ? bound != function->original : bound == function->original) &&
		    strcmp(function->name, found->name) == 0)
			work->has_failed |= !write_word(found->file, found->slot, bound,
							keeps_original ? function->original
								       : function->replacement);
	}
}

static int visit_references(struct dl_phdr_info *file, size_t file_bytes, void *data)
{
	(void)file_bytes;
	rebinding *work = data;
	dynamic_tables tables = dynamic_read_file(file);
	for (size_t kind = 0; kind < COUNT_OF(tables.relocations); kind++) {
		for (size_t i = kind ? 0 : tables.relative_count;
		     tables.relocations[kind] && i < tables.relocation_counts[kind]; i++) {
			const ElfW(Rela) *relocation = &tables.relocations[kind][i];
			const ElfW(Sym) *symbol = &tables.symbols[ELF64_R_SYM(relocation->r_info)];
			int type = ELF64_R_TYPE(relocation->r_info);
			if (type == RELOCATION_JUMP_SLOT || type == RELOCATION_GOT ||
			    type == RELOCATION_WORD)
				work->visit(work, &(reference){ file, symbol,
								tables.names + symbol->st_name,
								(void *)(file->dlpi_addr +
									 relocation->r_offset),
								type });
		}
	}
	return 0;
}

bool rebind_library(address_range library, rebind_choice *choose, rebind_scope scope)
{
	rebinding work = { scope == REBIND_PLT_CALLS ? rebind_plt_call : rebind_reference, library,
			   choose, scope, .first = rebound.count };
	dynamic_each_file(rebind_symbols, &work);
	if (rebound.count > work.first)
		dynamic_each_file(visit_references, &work);
	return !work.has_failed;
}

/* Returns the function that a hook replaced under this name; or the address, if it is no hook. */
static uintptr_t original_of(const char *name, uintptr_t address)
{
	for (size_t i = 0; range_holds(code_ranges.own, address) && i < rebound.count; i++)
		if (rebound.functions[i].replacement == address &&
		    strcmp(rebound.functions[i].name, name) == 0)
			return rebound.functions[i].original;
	return address;
}

static int restore_symbols(struct dl_phdr_info *file, size_t file_bytes, void *data)
{
	(void)file_bytes, (void)data;
	bool is_edited = false;
	for (size_t i = 0; i < rebound.count && !is_edited; i++)
		is_edited = protection_at(file, rebound.functions[i].original);
	dynamic_tables tables = dynamic_read_file(file);
	for (size_t i = 0, count = is_edited ? dynamic_symbol_count(&tables) : 0; i < count; i++) {
		ElfW(Sym) *symbol = &tables.symbols[i];
		uintptr_t address = file->dlpi_addr + symbol->st_value;
		uintptr_t original = original_of(tables.names + symbol->st_name, address);
		if (original != address)
			write_word(file, &symbol->st_value, symbol->st_value,
				   original - file->dlpi_addr);
	}
	return 0;
}

static void restore_reference(rebinding *work, const reference *found)
{
	(void)work;
	uintptr_t bound = read_word(found->slot), original = original_of(found->name, bound);
	if (original != bound)
		write_word(found->file, found->slot, bound, original);
}

void rebind_undo(void)
{
	if (!rebound.count)
		return;
	dynamic_each_file(restore_symbols, NULL);
	dynamic_each_file(visit_references, &(rebinding){ .visit = restore_reference });
	rebound.count = 0;
}
