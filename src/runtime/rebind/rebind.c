#include "runtime/rebind/rebind.h"

#include "runtime/core/dynamic.h"
#include "runtime/core/real_functions.h"
#include "runtime/rebind/got_uses.h"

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

/* It leaves a word that no longer holds old, since the program may be writing to it too. */
static bool write_word(const struct dl_phdr_info *file, void *place, uintptr_t old, uintptr_t value)
{
	uintptr_t page = page_floor((uintptr_t)place);
	size_t size_bytes = (uintptr_t)place + sizeof(value) - page;
	int protection = protection_at(file, (uintptr_t)place);
	bool is_protected = !(protection & PROT_WRITE);
	if (is_protected &&
	    SYSTEM_CALL(SYS_mprotect, page, size_bytes, protection | PROT_WRITE) != 0)
		return false;
	if ((uintptr_t)place % sizeof(value))
		memcpy(place, &value, sizeof(value));
	else
		atomic_compare_exchange_strong((_Atomic uintptr_t *)place, &old, value);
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
	REBOUND_LIMIT = 384,
	CACHE_LINE_BYTES = 64,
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
	/*
	 * For a slot of the GOT, the addend of its relocation, which is 0 and no longer needed.
	 * Calls are sent through it when the slot itself must keep the function's address.
	 */
	void *spare;
} reference;

typedef struct rebinding rebinding;
struct rebinding {
	void (*visit)(rebinding *work, const reference *found);
	address_range library;
	rebind_choice *choose;
	rebind_scope scope;
	size_t first; /* The first of the rebound functions that is this library's. */
	/* Of one file: the GOT's slots with these functions, and whether a variable begins as one.
	 */
	address_range slots;
	bool has_variable;
	bool keeps_addresses; /* Some code compares one, so only calls are rebound. */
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
	for (size_t i = 0; i < count && rebound.count < REBOUND_LIMIT; i++) {
		ElfW(Sym) *symbol = &tables.symbols[i];
		uintptr_t address = file->dlpi_addr + symbol->st_value;
		rebound_function function = { tables.names + symbol->st_name, address, address };
		if (!is_defined_function(symbol) ||
		    !work->choose(function.name, &function.replacement))
			continue;
		rebound.functions[rebound.count++] = function;
		/* The loader passes over a symbol whose value is 0. */
		work->has_failed |= !write_word(
			file, &symbol->st_value, symbol->st_value,
			function.replacement ? function.replacement - file->dlpi_addr : 0);
	}
	return 1;
}

static uintptr_t read_word(const void *place)
{
	uintptr_t value;
	memcpy(&value, place, sizeof(value));
	return value;
}

typedef struct {
	const reference *from;
	bool is_trial, has_failed;
} call_move;

static void move_call(const got_use *use, void *data)
{
	call_move *move = data;
	if (!use->is_call)
		return;
	/* A thread that runs the instruction sees a change within one cache line whole. */
	uintptr_t line_end = (use->place | (CACHE_LINE_BYTES - 1)) + 1;
	int64_t wanted = (int64_t)((uintptr_t)move->from->spare - use->place - sizeof(int32_t));
	int32_t distance = (int32_t)wanted;
	move->has_failed |= use->place + sizeof(distance) > line_end || distance != wanted;
	if (move->is_trial || move->has_failed)
		return;
	uintptr_t place = smaller(use->place, line_end - sizeof(uintptr_t));
	uintptr_t old = read_word((void *)place), changed = old;
	memcpy((char *)&changed + (use->place - place), &distance, sizeof(distance));
	move->has_failed = !write_word(move->from->file, (void *)place, old, changed);
}

static bool write_spare(const reference *found, uintptr_t value)
{
	return write_word(found->file, found->spare, read_word(found->spare), value);
}

/* Sends the calls through a slot to a replacement, and leaves the slot. Returns false if it cannot.
 */
static bool move_calls(const reference *found, uintptr_t replacement)
{
	address_range slot = { (uintptr_t)found->slot, (uintptr_t)found->slot + sizeof(uintptr_t) };
	call_move trial = { found, .is_trial = true }, move = { found, .is_trial = false };
	return got_uses_find(found->file, slot, move_call, &trial) && !trial.has_failed &&
	       write_spare(found, replacement) &&
	       got_uses_find(found->file, slot, move_call, &move) && !move.has_failed;
}

static bool replace(const rebinding *work, const reference *found, const rebound_function *function)
{
	/* Calls that an earlier recording has moved stay so. */
	if (found->spare && read_word(found->spare) && !write_spare(found, function->replacement))
		return false;
	if (work->keeps_addresses && found->type != RELOCATION_JUMP_SLOT &&
	    (!found->spare || move_calls(found, function->replacement)))
		return true;
	return write_word(found->file, found->slot, function->original, function->replacement);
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
			work->has_failed |= !(keeps_original ? write_word(found->file, found->slot,
									  bound, function->original)
							     : replace(work, found, function));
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
				work->visit(
					work,
					&(reference){
						file, symbol, tables.names + symbol->st_name,
						(void *)(file->dlpi_addr + relocation->r_offset),
						type,
						type == RELOCATION_GOT
							? (void *)&relocation->r_addend
							: NULL });
		}
	}
	return 0;
}

static const rebound_function *function_in(const rebinding *work, const void *slot)
{
	for (size_t i = work->first; i < rebound.count; i++)
		if (rebound.functions[i].original == read_word(slot))
			return &rebound.functions[i];
	return NULL;
}

static void note_slot(rebinding *work, const reference *found)
{
	uintptr_t slot = (uintptr_t)found->slot;
	if (!range_holds(work->library, read_word(found->slot)) || !function_in(work, found->slot))
		return;
	work->has_variable |= found->type == RELOCATION_WORD;
	if (found->type == RELOCATION_GOT)
		work->slots = (address_range){ smaller(work->slots.start ?: slot, slot),
					       larger(work->slots.end, slot + sizeof(slot)) };
}

/*
 * Blocks would seem to leak if they were seen to come through one pointer and not to go through
 * another. So all the functions keep their addresses together.
 */
static void note_comparison(const got_use *use, void *data)
{
	rebinding *work = data;
	work->keeps_addresses |= !use->is_call && function_in(work, (void *)use->slot);
}

static int find_comparisons(struct dl_phdr_info *file, size_t file_bytes, void *data)
{
	rebinding *whole = data;
	rebinding work = { note_slot, whole->library, .first = whole->first };
	visit_references(file, file_bytes, &work);
	/* A library such as libxml2 compares its variable for the allocator, which is rebound too.
	 */
	bool is_library = file->dlpi_name[0];
	if (work.slots.end && !(is_library && work.has_variable) &&
	    !range_holds(code_ranges.own, work.slots.start))
		got_uses_find(file, work.slots, note_comparison, whole);
	return whole->keeps_addresses;
}

bool rebind_library(address_range library, rebind_choice *choose, rebind_scope scope)
{
	rebinding work = { rebind_reference, library, choose, scope, .first = rebound.count };
	dynamic_each_file(rebind_symbols, &work);
	if (rebound.count > work.first && scope == REBIND_ALL_CALLS)
		dynamic_each_file(find_comparisons, &work);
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

static void restore_word(const reference *found, void *place)
{
	uintptr_t bound = read_word(place), original = original_of(found->name, bound);
	if (original != bound)
		write_word(found->file, place, bound, original);
}

static void restore_reference(rebinding *work, const reference *found)
{
	(void)work;
	restore_word(found, found->slot);
	if (found->spare)
		restore_word(found, found->spare);
}

void rebind_undo(void)
{
	if (!rebound.count)
		return;
	dynamic_each_file(restore_symbols, NULL);
	dynamic_each_file(visit_references, &(rebinding){ .visit = restore_reference });
	rebound.count = 0;
}

typedef struct {
	address_range library;
	uintptr_t old, replacement;
} pointer_change;

static int change_pointers(struct dl_phdr_info *file, size_t file_bytes, void *data)
{
	(void)file_bytes;
	const pointer_change *change = data;
	/* Another library may lie between this one's segments. */
	if (file->dlpi_addr != change->library.start)
		return 0;
	for (const ElfW(Phdr) *segment = file->dlpi_phdr;
	     segment < file->dlpi_phdr + file->dlpi_phnum; segment++) {
		uintptr_t start = file->dlpi_addr + segment->p_vaddr;
		if (segment->p_type != PT_GNU_RELRO)
			continue;
		for (uintptr_t *word = (uintptr_t *)(start - start % sizeof(*word));
		     (uintptr_t)(word + 1) <= start + segment->p_memsz; word++)
			if (*word == change->old &&
			    !write_word(file, word, change->old, change->replacement))
				return 1;
	}
	return 0;
}

bool rebind_pointers(address_range library, uintptr_t old, uintptr_t replacement)
{
	return !dynamic_each_file(change_pointers, &(pointer_change){ library, old, replacement });
}
