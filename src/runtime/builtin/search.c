#include "runtime/builtin/search.h"

#include "runtime/builtin/module_file.h"
#include "runtime/core/allocator.h"
#include "runtime/core/dynamic.h"
#include "runtime/core/process.h"
#include "runtime/core/real_functions.h"
#include "runtime/script/interpreter.h"

#include <string.h>
#include <sys/mman.h>

enum {
	CANDIDATE_LIMIT = 8
};

typedef struct {
	family_id family;
	char prefix[SYMBOL_NAME_LIMIT];
} candidate;

typedef struct {
	const loaded_file *module;
	dynamic_tables tables;
	candidate candidates[CANDIDATE_LIMIT];
	size_t candidate_count;
	bool has_malloc;       /* The module defines a malloc, which it need not export. */
	bool has_given_malloc; /* One of its allocators has got that. */
	unsigned described;    /* A bit for each family of which an allocator has been taken. */

	/* For the allocator that is being described. */
	const candidate *current;
	bool takes_standard_names;
	/* The local symbols are those of code that was joined at link time. */
	bool is_in_joined_file;
	bool is_in_nameless_file, has_joined_file;
	bool calls_to_allocate, calls_to_free; /* The module's other code does. */
	found_allocator found;

	module_file file;
} module_search;

static const char inlined[] = "link-time optimization has inlined it into its callers";

static bool is_executable(const loaded_file *module)
{
	return module->map == dynamic_first_file();
}

static bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Returns where a text has this ending, or NULL. An empty ending matches nothing. */
static const char *find_ending(const char *text, size_t length, const char *ending)
{
	size_t ending_length = strlen(ending);
	const char *place = text + length - ending_length;
	return ending_length && ending_length <= length && *place == *ending &&
			       strcmp(place, ending) == 0
		       ? place
		       : NULL;
}

enum {
	IMPORTS_MADVISE = 1,
	IMPORTS_MAPPER = 2,
	IMPORTS_ALLOCATOR = 4,
};

static unsigned read_imports(const dynamic_tables *tables)
{
	/*
	 * Imports come before the hashed symbols, unless none is hashed. Then the names follow
	 * them.
	 */
	size_t count = tables->hash_table ? tables->hash_table[1] : tables->symbol_count;
	uintptr_t gap_bytes = (uintptr_t)tables->names - (uintptr_t)tables->symbols;
	if (tables->hash_table && count == 1 && !tables->hash_table[4] &&
	    gap_bytes % sizeof(ElfW(Sym)) == 0 && (intptr_t)gap_bytes > 0)
		count = gap_bytes / sizeof(ElfW(Sym));
	unsigned found = 0;
	for (const ElfW(Sym) *symbol = tables->symbols; symbol < tables->symbols + count;
	     symbol++) {
		const char *name = tables->names + symbol->st_name;
		if (symbol->st_shndx != SHN_UNDEF || !strchr("_acmps", name[0]))
			continue;
		if (strcmp(name, "madvise") == 0)
			found |= IMPORTS_MADVISE;
		else if (starts_with(name, "mmap") || strcmp(name, "sbrk") == 0)
			found |= IMPORTS_MAPPER;
		else if (starts_with(name, "_Zn") ||
			 (name[0] != '_' && (strstr(name, "alloc") || strstr(name, "memalign"))))
			found |= IMPORTS_ALLOCATOR;
	}
	return found;
}

static bool has_thread_locals(const loaded_file *module)
{
	size_t count;
	const ElfW(Phdr) *segments = loaded_file_segments(module, &count);
	while (count && segments[count - 1].p_type != PT_TLS)
		count--;
	return count;
}

/* An executable that gets no block from a library may have an allocator that it does not export. */
static bool may_hide_allocator(const dynamic_tables *tables)
{
	unsigned imports = read_imports(tables);
	return !(imports & IMPORTS_ALLOCATOR) && allocator_is_glibc() &&
	       (imports & IMPORTS_MAPPER || dynamic_find(tables, "_Znwm"));
}

bool search_may_find(const loaded_file *module)
{
	uintptr_t inside = (uintptr_t)module->map->l_ld;
	if (range_holds(code_ranges.own, inside) || range_holds(code_ranges.allocator, inside) ||
	    code_is_in_libc(inside))
		return false;
	dynamic_tables tables = dynamic_read(module->map->l_addr, module->map->l_ld);
	if (is_executable(module) &&
	    (dynamic_find(&tables, "malloc") || may_hide_allocator(&tables)))
		return true;
	FOR_EACH_INTERPRETER (each) {
		if ((*each)->covered_module_symbol &&
		    dynamic_find(&tables, (*each)->covered_module_symbol))
			return false;
	}
	/* Each known family has thread-local variables, and gives pages back with madvise. */
	return has_thread_locals(module) && read_imports(&tables) & IMPORTS_MADVISE;
}

static void add_candidate(module_search *search, family_id family, const char *prefix,
			  size_t length)
{
	candidate *each = search->candidates, *end = each + search->candidate_count;
	while (each < end && (each->family != family || strlen(each->prefix) != length ||
			      memcmp(each->prefix, prefix, length) != 0))
		each++;
	if (each == end && search->candidate_count < CANDIDATE_LIMIT) {
		each->family = family;
		memcpy(each->prefix, prefix, length);
		search->candidate_count++;
	}
}

static ALWAYS_INLINE bool is_other_mangled(const char *name)
{
	return name[0] == '_' && name[1] == 'Z' && name[2] != 'n' && name[2] != 'd';
}

static bool is_marked(const char *name, size_t length)
{
	if (is_other_mangled(name))
		return false;
	for (family_id family = 0; family < FAMILY_COUNT; family++)
		for (size_t i = 0; allocator_families[family].marks[i][0]; i++)
			if (find_ending(name, length, allocator_families[family].marks[i]))
				return true;
	return false;
}

static void note_marks(char *name, const ElfW(Sym) * symbol, void *data)
{
	module_search *search = data;
	if (is_other_mangled(name))
		return;
	size_t length = strlen(name);
	search->has_malloc |=
		ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && strcmp(name, "malloc") == 0;
	for (family_id family = 0; family < FAMILY_COUNT; family++) {
		const allocator_family *known = &allocator_families[family];
		for (size_t i = 0; known->marks[i][0]; i++) {
			const char *mark = find_ending(name, length, known->marks[i]);
			if (mark)
				add_candidate(search, family, name, mark - name);
		}
	}
}

static bool has_family(module_search *search, family_id family)
{
	const allocator_family *known = &allocator_families[family];
	return module_file_holds(&search->file, known->section, "", 0) ||
	       module_file_holds(&search->file, ".rodata", known->constant,
				 family_constant_bytes(known));
}

/* Returns the row of the table for a function of the current allocator, or NULL. */
static const allocator_entry *entry_named(const module_search *search, const char *name,
					  bool is_local)
{
	const candidate *current = search->current;
	const char *bare = current->family < FAMILY_COUNT && starts_with(name, current->prefix)
				   ? name + strlen(current->prefix)
				   : NULL;
	for (const allocator_entry *row = allocator_entries; row < allocator_entries + ENTRY_COUNT;
	     row++) {
		/* A program may have a static function with one of libc's rarer names. */
		bool is_standard =
			row->group < ENTRIES_LIBC || (row->group == ENTRIES_LIBC && !is_local);
		const char *wanted =
			bare && row->group == allocator_families[current->family].entries ? bare
			: is_standard && search->takes_standard_names                     ? name
											  : NULL;
		const char *known = allocator_entry_name(row);
		if (wanted && wanted[0] == known[0] && strcmp(wanted, known) == 0)
			return row;
	}
	return NULL;
}

/* Of several names for one address, the earliest in the table decides. */
static void add_function(found_allocator *found, found_function added)
{
	found_function *each = found->functions, *end = each + found->count;
	while (each < end && each->entry != added.entry)
		each++;
	if (each == end && found->count == FUNCTION_LIMIT)
		found->record.cause = "it has too many functions";
	else if (each == end)
		found->functions[found->count++] = added;
	else if (each->kind->does == SLOW_PATH ||
		 (added.kind->does != SLOW_PATH && added.kind < each->kind))
		*each = added;
}

static void note_inner_function(module_search *search, const char *name, found_function function)
{
	static const allocator_entry slow_path = { .does = SLOW_PATH };
	const allocator_family *family = &allocator_families[search->current->family];
	built_in *record = &search->found.record;
	if (starts_with(name, search->current->prefix)) {
		const char *bare = name + strlen(search->current->prefix);
		for (size_t i = 0; family->purgers[i][0]; i++)
			if (strcmp(bare, family->purgers[i]) == 0)
				record->purger = function.entry;
		if (strcmp(bare, "mi_heap_visit_blocks") == 0)
			search->found.heap_visitor = function.entry;
	}
	if (search->described & 1U << search->current->family)
		return;
	function.kind = &slow_path;
	for (size_t i = 0; family->slow_paths[i][0]; i++)
		if (find_ending(name, strlen(name), family->slow_paths[i]))
			add_function(&search->found, function);
	size_t used = 0;
	while (used < MAPPER_LIMIT - 1 && record->mappers[used].end)
		used++;
	uintptr_t start = (uintptr_t)function.entry;
	for (size_t i = 0; family->mappers[i][0]; i++)
		if (strstr(name, family->mappers[i]))
			record->mappers[used] =
				(address_range){ start, start + function.size_bytes };
}

/* GNU ld leaves out the name of a joined file, and that of the last, which has its own symbols. */
static void note_file(module_search *search, const char *name)
{
	search->is_in_joined_file =
		strcmp(name, "<artificial>") == 0 || strcmp(name, "ld-temp.o") == 0;
	search->has_joined_file |= search->is_in_joined_file || search->is_in_nameless_file;
	search->is_in_nameless_file = !name[0];
}

static void note_function(char *name, const ElfW(Sym) * symbol, void *data)
{
	module_search *search = data;
	if (ELF64_ST_TYPE(symbol->st_info) == STT_FILE)
		note_file(search, name);
	/* The compiler names its copies and pieces of a function by a suffix after a dot. */
	char *suffix = strchr(name, '.');
	bool is_indirect = ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC;
	if ((ELF64_ST_TYPE(symbol->st_info) != STT_FUNC && !is_indirect) ||
	    is_other_mangled(name) || (suffix && strstr(suffix, ".cold")))
		return;
	if (suffix)
		*suffix++ = '\0';
	bool is_local = ELF64_ST_BIND(symbol->st_info) == STB_LOCAL;
	found_function function = { (uint8_t *)search->file.bias + symbol->st_value,
				    symbol->st_size, entry_named(search, name, is_local) };
	built_in *record = &search->found.record;
	if (function.kind && function.kind->does == CONTROLS &&
	    search->current->family != FAMILY_JEMALLOC)
		return;
	if (search->current->family < FAMILY_COUNT && !is_indirect &&
	    (!function.kind || (function.kind->does == CONTROLS && !suffix)))
		note_inner_function(search, name, function);
	if (!function.kind)
		return;
	if (is_indirect) {
		record->cause = "it chooses its functions as it is loaded";
	} else if ((is_local && search->is_in_joined_file) ||
		   (suffix && (strstr(suffix, "lto_priv") || strstr(suffix, "llvm")))) {
		record->cause = inlined;
	} else if (!suffix) {
		add_function(&search->found, function);
	}
}

static bool note_call(uintptr_t from, uintptr_t to, void *data)
{
	module_search *search = data;
	const found_function *first = search->found.functions, *end = first + search->found.count;
	const found_function *called = first;
	while (called < end && (uintptr_t)called->entry != to)
		called++;
	if (called == end)
		return false;
	for (const found_function *each = first; each < end; each++)
		if (from - (uintptr_t)each->entry < each->size_bytes)
			return false;
	search->calls_to_allocate |= called->kind->does < FREES;
	search->calls_to_free |= called->kind->does == FREES;
	return search->calls_to_allocate && search->calls_to_free;
}

/*
 * An allocator of no known family has no slow paths by which inlined calls would show. Its entries
 * are whole even then, since the libraries call them.
 */
static const char *find_sign_of_inlining(module_search *search)
{
	if (search->has_joined_file)
		return "link-time optimization may have inlined it into its callers";
	return module_file_has_call(&search->file, note_call, search)
		       ? NULL
		       : "the program does not call it both to allocate and to free, as when it has been inlined";
}

/* Returns why the functions that were found cannot be all that the program calls, or NULL. */
static const char *find_gap(module_search *search)
{
	bool allocates = false, frees = false;
	found_allocator *found = &search->found;
	for (found_function *each = found->functions; each < found->functions + found->count;
	     each++) {
		if (!module_file_has_code(&search->file, each->entry, each->size_bytes))
			return "its code differs from its file's, as under a debugger";
		allocates |= each->kind->does < FREES;
		frees |= each->kind->does == FREES;
	}
	if (!allocates || !frees)
		return "a function to allocate or to free is missing, as when it has been inlined";
	if (!found->record.is_malloc || search->current->family < FAMILY_COUNT)
		return NULL;
	if (!dynamic_find(&search->tables, "free") || !dynamic_find(&search->tables, "calloc") ||
	    !dynamic_find(&search->tables, "realloc"))
		return "it replaces only some of malloc, calloc, realloc and free";
	/* The program may call these families by names that it does not export. */
	for (family_id family = FAMILY_JEMALLOC; family <= FAMILY_MIMALLOC; family++)
		if (!(search->described & 1U << family) &&
		    search->file.symbols.sh_type != SHT_SYMTAB && has_family(search, family)) {
			found->record.family = family;
			return "its file is stripped";
		}
	return NULL;
}

static const found_allocator *describe(module_search *search, const candidate *current,
				       bool takes_standard_names)
{
	const loaded_file *module = search->module;
	built_in *record = &search->found.record;
	search->current = current;
	search->takes_standard_names = takes_standard_names;
	search->has_given_malloc |= takes_standard_names;
	search->is_in_nameless_file = false;
	search->found.count = 0;
	search->found.heap_visitor = NULL;
	*record = (built_in){
		.family = current->family,
		.is_malloc = takes_standard_names && is_executable(module) &&
			     dynamic_find(&search->tables, "malloc"),
		.link_map = module->map,
	};
	for (size_t i = 0; i < search->file.segment_count; i++) {
		const ElfW(Phdr) *segment = &search->file.segments[i];
		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
			continue;
		record->module.start = record->module.start ?: search->file.bias + segment->p_vaddr;
		record->module.end = search->file.bias + segment->p_vaddr + segment->p_memsz;
	}
	const char *path = is_executable(module) ? process.name : module->map->l_name;
	const char *slash = strrchr(path, '/');
	strncpy(record->module_name, slash ? slash + 1 : path, sizeof(record->module_name) - 1);

	module_file_visit(&search->file, note_function, search);
	/* tcmalloc keeps its entries in a section of their own, and out of line. */
	record->is_trusted = current->family == FAMILY_TCMALLOC;
	if (current->family < FAMILY_COUNT && starts_with(record->module_name, "lib") &&
	    starts_with(record->module_name + strlen("lib"), built_in_name(record))) {
		/* The module is the allocator's own library. */
		record->is_trusted = true;
		record->mappers[0] = record->module;
	}
	record->cause = record->cause ?: find_gap(search);
	if (!record->cause && current->family == FAMILY_COUNT)
		record->cause = find_sign_of_inlining(search);
	record->state = record->cause ? BUILT_IN_REFUSED : BUILT_IN_FOUND;
	return &search->found;
}

/* The hooks that the runtime exports already pass their calls on to such a library's mallocx. */
static bool is_behind_hooks(const module_search *search)
{
	return !process_is_prepared() && !process.is_injected && !is_executable(search->module) &&
	       dynamic_find(&search->tables, "mallocx");
}

static void search_file(module_search *search,
			void (*take)(const loaded_file *module, const found_allocator *found))
{
	if (module_file_has_name(&search->file, is_marked))
		module_file_visit(&search->file, note_marks, search);
	for (size_t i = 0; i < search->candidate_count && !is_behind_hooks(search); i++) {
		const candidate *each = &search->candidates[i];
		/* Other code has such names too, as a wrapper of a shared allocator does. */
		if (!has_family(search, each->family))
			continue;
		const found_allocator *found = describe(
			search, each,
			search->has_malloc && !search->has_given_malloc && !each->prefix[0]);
		/* A prefix with no entries is that of the allocator's inner names. */
		for (size_t at = 0; at < found->count; at++) {
			if (found->functions[at].kind->does < CONTROLS ||
			    found->record.cause == inlined) {
				search->described |= 1U << each->family;
				take(search->module, found);
				break;
			}
		}
	}
	if (search->has_given_malloc || !is_executable(search->module) ||
	    !(dynamic_find(&search->tables, "malloc") || may_hide_allocator(&search->tables)))
		return;
	if (describe(search, &(candidate){ .family = FAMILY_COUNT }, true)->count)
		take(search->module, &search->found);
}

void search_module(const loaded_file *module,
		   void (*take)(const loaded_file *module, const found_allocator *found))
{
	long pages = SYSTEM_CALL(SYS_mmap, NULL, sizeof(module_search), PROT_READ | PROT_WRITE,
				 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (system_failed(pages))
		return;
	module_search *search = (module_search *)pages;
	search->module = module;
	search->tables = dynamic_read(module->map->l_addr, module->map->l_ld);
	if (module_file_open(&search->file, module))
		search_file(search, take);
	module_file_close(&search->file);
	SYSTEM_CALL(SYS_munmap, search, sizeof(*search));
}
