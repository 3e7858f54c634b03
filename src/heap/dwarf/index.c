#include "heap/dwarf/index.h"

#include "base/index_map.h"
#include "capture/glibc/malloc.h"
#include "format/attach.h"
#include "heap/dwarf/dies.h"
#include "heap/dwarf/location.h"

#define SCOPE_SEPARATOR "::"
#define HASH_SEED UINT64_C(0xcbf29ce484222325)

enum {
	/* The index and libdw's own tables take at most this part of the size of .debug_info. */
	INDEX_SIZE_RATIO = 4,
	SCOPE_LIMIT = 64,
	LEAST_BLOCK_BYTES = 24,
	BLOCK_STEP_BYTES = 16,
};

/* A DIE that was found under some key. It is ambiguous if different ones were. */
typedef struct {
	Dwarf_Die die;
	uint64_t identity;
	bool is_ambiguous;
} found_die;

struct dwarf_index {
	heap_image *image;
	GHashTable *debug_infos; /* By image_module. */
	GArray *variables, *found;
	index_map classes, vtables; /* Into found: by the hash of a name, and by address. */
	index_map variable_addresses, lookalikes;
	GStringChunk *strings;
	die_names *names;
	/* Of the unit that is being read. */
	image_module *module;
	type_language language;
};

static uint64_t hash_text(uint64_t hash, const char *text)
{
	for (; *text; text++)
		hash = (hash ^ (uint8_t)*text) * UINT64_C(0x100000001b3);
	return hash;
}

static const char *scope_name(Dwarf_Die *die)
{
	return dwarf_diename(die)
		       ?: dwarf_tag(die) == DW_TAG_namespace ? "(anonymous namespace)"
							     : "{unnamed type}";
}

char *dwarf_index_name(dwarf_index *index, Dwarf_Die *type)
{
	if (!dwarf_diename(type))
		return NULL;
	GString *name = g_string_new(NULL);
	Dwarf_Die *at = type;
	for (size_t depth = 0; at && depth < SCOPE_LIMIT; depth++) {
		Dwarf_Die declaration = die_declaration(*at, &(const char *){ NULL });
		g_string_prepend(g_string_prepend(name, depth ? SCOPE_SEPARATOR : ""),
				 scope_name(at));
		at = die_names_scope(index->names, &declaration);
	}
	return g_string_free(name, FALSE);
}

static void remember(dwarf_index *index, index_map *places, uint64_t key, found_die found)
{
	uint32_t place = index_map_get(places, key);
	if (place == INDEX_NONE) {
		index_map_set(places, key, index->found->len);
		g_array_append_val(index->found, found);
	} else if (g_array_index(index->found, found_die, place).identity != found.identity) {
		g_array_index(index->found, found_die, place).is_ambiguous = true;
	}
}

static bool recall(const dwarf_index *index, const index_map *places, uint64_t key, Dwarf_Die *die)
{
	uint32_t place = index_map_get(places, key);
	if (place == INDEX_NONE || g_array_index(index->found, found_die, place).is_ambiguous)
		return false;
	*die = g_array_index(index->found, found_die, place).die;
	return true;
}

/* The blocks that glibc gives for sizes of one class cannot be told apart. */
static uint64_t lookalike_key(const char *name, uint64_t size_bytes)
{
	uint64_t size_class =
		(MAX(size_bytes, LEAST_BLOCK_BYTES) + BLOCK_STEP_BYTES / 2 - 1) / BLOCK_STEP_BYTES;
	return hash_text(HASH_SEED + size_class, name);
}

/* Notes a class's first base or member, if that is a class that is only a little smaller. */
static void add_beginning(dwarf_index *index, Dwarf_Die *die, uint64_t size_bytes)
{
	Dwarf_Die child;
	uint64_t offset;
	bool more = die_first_child(die, &child);
	while (more && !die_is_field(&child, &offset))
		more = dwarf_tag(&child) != DW_TAG_subprogram && die_next(&child);
	Dwarf_Die first = more && !offset ? die_type(&child) : (Dwarf_Die){ 0 };
	const char *name = first.addr ? dwarf_diename(&first) : NULL;
	uint64_t first_bytes =
		name && dwarf_tag(&first) != DW_TAG_base_type ? die_size(NULL, first) : 0;
	if (first_bytes && first_bytes < size_bytes &&
	    lookalike_key(name, first_bytes) == lookalike_key(name, size_bytes))
		index_map_set(&index->lookalikes, lookalike_key(name, size_bytes), 0);
}

bool dwarf_index_has_lookalike(const dwarf_index *index, Dwarf_Die *type, uint64_t size_bytes)
{
	return dwarf_diename(type) &&
	       index_map_get(&index->lookalikes, lookalike_key(dwarf_diename(type), size_bytes)) !=
		       INDEX_NONE;
}

/* In C, two files may give one name to different structs. */
static void add_class(dwarf_index *index, Dwarf_Die *die, uint64_t hash)
{
	uint64_t identity = die_number(die, DW_AT_byte_size, UINT64_MAX);
	if (identity == UINT64_MAX)
		return;
	if (index->language != LANGUAGE_RUST && dwarf_tag(die) != DW_TAG_union_type)
		add_beginning(index, die, identity);
	Dwarf_Die member;
	for (bool more = index->language == LANGUAGE_C && die_first_child(die, &member); more;
	     more = die_next(&member))
		identity = hash_text(identity, dwarf_diename(&member) ?: "");
	remember(index, &index->classes, hash, (found_die){ *die, .identity = identity });
}

/* The linker may have merged the vtables of several types. */
static void add_vtable(dwarf_index *index, Dwarf_Die *variable, uint64_t address)
{
	Dwarf_Die table, implementer;
	if (!die_follow(variable, DW_AT_type, &table) ||
	    !die_follow(&table, DW_AT_containing_type, &implementer))
		return;
	const char *name = dwarf_diename(&table) ?: "";
	g_autofree char *implementer_name = g_strndup(name, (strstr(name, " as ") ?: name) - name);
	remember(index, &index->vtables, address,
		 (found_die){ implementer, .identity = hash_text(HASH_SEED, implementer_name) });
}

static void add_variable(dwarf_index *index, Dwarf_Die *die)
{
	static_variable variable = { *die, .module = index->module };
	uint64_t address;
	if (!location_is_static(die, &address, &variable.is_thread_local))
		return;
	address += index->module->bias;
	const image_region *region = image_region_at(index->image, address);
	if (!variable.is_thread_local && !(region && region->is_writable)) {
		if (index->language == LANGUAGE_RUST)
			add_vtable(index, die, address);
		return;
	}
	uint64_t key = address << 1 | variable.is_thread_local;
	if (index_map_get(&index->variable_addresses, key) != INDEX_NONE)
		return;
	index_map_set(&index->variable_addresses, key, 0);
	g_array_append_val(index->variables, variable);
}

/* scope is the hash of what the children's qualified names begin with. */
static void add_children(dwarf_index *index, Dwarf_Die *parent, uint64_t scope, unsigned depth)
{
	Dwarf_Die die;
	for (bool more = depth < SCOPE_LIMIT && die_first_child(parent, &die); more;
	     more = die_next(&die)) {
		int tag = dwarf_tag(&die);
		if (tag == DW_TAG_variable) {
			add_variable(index, &die);
		} else if (tag == DW_TAG_namespace || die_is_class(&die)) {
			g_autofree char *whole = dwarf_hasattr(&die, DW_AT_specification)
							 ? dwarf_index_name(index, &die)
							 : NULL;
			uint64_t hash = whole ? hash_text(HASH_SEED, whole)
					      : hash_text(scope, scope_name(&die));
			if (tag != DW_TAG_namespace)
				add_class(index, &die, hash);
			add_children(index, &die,
				     index->language == LANGUAGE_C
					     ? scope
					     : hash_text(hash, SCOPE_SEPARATOR),
				     depth + 1);
		} else if (tag == DW_TAG_lexical_block ||
			   (tag == DW_TAG_subprogram && !dwarf_hasattr(&die, DW_AT_declaration))) {
			/* A function has static variables, and classes that no other unit names. */
			add_children(index, &die, 0, depth + 1);
		}
	}
}

static void add_unit(Dwarf_Die *unit, void *data)
{
	dwarf_index *index = data;
	index->language = die_language(unit);
	add_children(index, unit, HASH_SEED, 0);
}

/* libdw inflates compressed sections into memory of its own. */
static uint64_t estimate_memory(const elf_file *file)
{
	uint64_t size_bytes = 0;
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		GElf_Chdr packed;
		if (!gelf_getshdr(section, &header))
			continue;
		bool is_packed = header.sh_flags & SHF_COMPRESSED && gelf_getchdr(section, &packed);
		size_bytes += is_packed ? packed.ch_size : 0;
		if (g_str_has_suffix(elf_file_section_name(file, &header), "debug_info"))
			size_bytes +=
				(is_packed ? packed.ch_size : header.sh_size) / INDEX_SIZE_RATIO;
	}
	return size_bytes;
}

static bool is_of_interest(const image_module *module)
{
	return !module->is_interpreter && !path_is_libc(module->path) &&
	       !strstr(module->path, "/ld-linux") && !strstr(module->path, "/libm.so.") &&
	       !strstr(module->path, ATTACH_LIBRARY_NAME);
}

static void add_module(dwarf_index *index, heap_graph *graph, image_module *module)
{
	const elf_file *file = is_of_interest(module) ? image_module_dwarf_file(module) : NULL;
	if (!file)
		return;
	if (!graph_reserve(graph, estimate_memory(file))) {
		graph_add_trouble(
			graph,
			"too little memory is free to read the debug information of %s, so its blocks have no types",
			module->path);
		return;
	}
	debug_info *debug = image_module_open_dwarf(module);
	g_hash_table_insert(index->debug_infos, index->module = module, debug);
	debug_info_each_unit(debug, add_unit, index);
}

dwarf_index *dwarf_index_new(heap_graph *graph)
{
	dwarf_index *index = g_new(dwarf_index, 1);
	*index = (dwarf_index){ graph->image, g_hash_table_new(NULL, NULL),
				g_array_new(FALSE, FALSE, sizeof(static_variable)),
				g_array_new(FALSE, FALSE, sizeof(found_die)),
				.strings = g_string_chunk_new(IMAGE_PAGE_BYTES) };
	index->names = die_names_new(index->strings);
	for (size_t i = 0; i < graph->image->modules->len; i++)
		add_module(index, graph, graph->image->modules->pdata[i]);
	if (!index->module)
		g_clear_pointer(&index, dwarf_index_free);
	return index;
}

void dwarf_index_free(dwarf_index *index)
{
	g_hash_table_unref(index->debug_infos);
	g_array_unref(index->variables);
	g_array_unref(index->found);
	index_map_clear(&index->classes);
	index_map_clear(&index->vtables);
	index_map_clear(&index->lookalikes);
	index_map_clear(&index->variable_addresses);
	die_names_free(index->names);
	g_string_chunk_free(index->strings);
	g_free(index);
}

const GArray *dwarf_index_variables(const dwarf_index *index)
{
	return index->variables;
}

/* Each unit has its own classes of such a name. */
static bool is_local_name(const char *name)
{
	return strstr(name, "anonymous") || strstr(name, "lambda") || strstr(name, "{unnamed");
}

bool dwarf_index_find(const dwarf_index *index, const char *name, Dwarf_Die *found)
{
	return !is_local_name(name) &&
	       recall(index, &index->classes, hash_text(HASH_SEED, name), found);
}

bool dwarf_index_define(dwarf_index *index, Dwarf_Die *type)
{
	if (dwarf_hasattr(type, DW_AT_byte_size))
		return true;
	g_autofree char *name = dwarf_index_name(index, type);
	return name && dwarf_index_find(index, name, type);
}

bool dwarf_index_find_implementer(const dwarf_index *index, uint64_t vtable, Dwarf_Die *found)
{
	return recall(index, &index->vtables, vtable, found);
}

die_names *dwarf_index_names(const dwarf_index *index)
{
	return index->names;
}

const GArray *dwarf_index_scopes(const dwarf_index *index, uint64_t address, uint32_t *line)
{
	image_module *module = image_module_at(index->image, address);
	debug_info *debug = g_hash_table_lookup(index->debug_infos, module);
	const GArray *chain = debug ? debug_info_scopes(debug, address - module->bias, line) : NULL;
	return chain && chain->len ? chain : NULL;
}
