#include "heap/image/modules.h"

#include "base/files.h"
#include "capture/sys/system.h"
#include "heap/image/source.h"
#include "symbols/elf/loaded_image.h"
#include "symbols/locate.h"
#include "symbols/symbol_table.h"

#include <sys/stat.h>

enum {
	SEGMENT_LIMIT = 64,
	NOTE_LIMIT_BYTES = 1024
};

struct module_symbols {
	const heap_image *image;
	elf_file *file;   /* Or NULL. */
	bool is_stand_in; /* The file was made from the process, and has only exported symbols. */
	Elf64_Phdr segments[SEGMENT_LIMIT];
	size_t segment_count;
	GHashTable *addresses; /* By name. It is made when first needed, as are the next two. */
	module_files located;
	symbol_table *names;
	debug_info *debug; /* It borrows the rest. */
	code_module recorded;
	symbols_options options;
	module_files dwarf_files;
	GStringChunk *strings;
};

void image_module_free(image_module *module)
{
	module_symbols *own = module->symbols;
	debug_info_free(own->debug);
	g_clear_pointer(&own->strings, g_string_chunk_free);
	symbol_table_free(own->names);
	module_files_clear(&own->located);
	g_clear_pointer(&own->addresses, g_hash_table_unref);
	elf_file_free(own->file);
	g_free(own);
	g_free(module->problem);
	g_free(module);
}

/* The file that a live process has mapped may since have been deleted or replaced. */
static elf_file *open_mapped_file(const heap_image *image, const mapping *area, const char *path)
{
	g_autofree char *link = g_strdup_printf(
		"/proc/%s/map_files/%" G_GINT64_MODIFIER "x-%" G_GINT64_MODIFIER "x",
		image->source->space->target.thread, area->start, area->end);
	elf_file *file = elf_file_open(NULL, link) ?: elf_file_open(image->source->root, path);
	struct stat status;
	if (file && (fstat(file->fd, &status) != 0 || status.st_ino != area->inode))
		g_clear_pointer(&file, elf_file_free);
	return file;
}

/* Reads from the module's first mapping, through its file if that is known to be the one. */
static bool read_head(const heap_image *image, const image_module *module, uint64_t offset,
		      void *copy, size_t size_bytes)
{
	const elf_file *file = module->symbols->file;
	saved_memory *saved = &image->source->saved;
	return file ? pread(file->fd, copy, size_bytes, (off_t)offset) == (ssize_t)size_bytes
		    : saved->read_each(saved, &(uintptr_t){ module->start + offset }, 1, size_bytes,
				       copy) == 1;
}

static bool read_segments(const heap_image *image, image_module *module)
{
	module_symbols *own = module->symbols;
	Elf64_Ehdr header;
	if (!read_head(image, module, 0, &header, sizeof(header)) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || !header.e_phnum)
		return false;
	own->segment_count = MIN(header.e_phnum, SEGMENT_LIMIT);
	if (!read_head(image, module, header.e_phoff, own->segments,
		       own->segment_count * sizeof(Elf64_Phdr)))
		return false;
	for (size_t i = 0; i < own->segment_count; i++) {
		const Elf64_Phdr *segment = &own->segments[i];
		if (segment->p_type == PT_TLS)
			module->thread_local_bytes = segment->p_memsz + segment->p_align;
		if (segment->p_type != PT_LOAD)
			continue;
		if (!module->end)
			module->bias = module->start - page_floor(segment->p_vaddr);
		module->end = page_ceiling(module->bias + segment->p_vaddr + segment->p_memsz);
	}
	return module->end > module->start;
}

/* Returns the build id that the image has for a module, or NULL. The caller frees it. */
static char *read_build_id(const heap_image *image, const image_module *module)
{
	for (size_t i = 0; i < module->symbols->segment_count; i++) {
		const Elf64_Phdr *segment = &module->symbols->segments[i];
		uint8_t notes[NOTE_LIMIT_BYTES];
		size_t size_bytes = MIN(segment->p_filesz, sizeof(notes));
		if (segment->p_type != PT_NOTE || !size_bytes ||
		    !read_head(image, module, segment->p_offset, notes, size_bytes))
			continue;
		for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= size_bytes;) {
			Elf64_Nhdr note;
			memcpy(&note, notes + at, sizeof(note));
			size_t value = at + sizeof(note) + ((size_t)note.n_namesz + 3) / 4 * 4;
			at = value + ((size_t)note.n_descsz + 3) / 4 * 4;
			if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof("GNU") &&
			    at <= size_bytes && memcmp(notes + value - 4, "GNU", 4) == 0)
				return build_id_text(notes + value, note.n_descsz);
		}
	}
	return NULL;
}

static bool has_same_segments(const elf_file *file, const module_symbols *own)
{
	GElf_Phdr segment;
	for (size_t i = 0; i < own->segment_count; i++)
		if (!gelf_getphdr(file->elf, (int)i, &segment) ||
		    memcmp(&segment, &own->segments[i], sizeof(segment)) != 0)
			return false;
	return true;
}

static void try_file(const heap_image *image, image_module *module, const char *root)
{
	g_autofree char *build_id = read_build_id(image, module);
	g_autoptr(elf_file) file = elf_file_open(root, module->path);
	const char *cause = !file ? errno == ENOEXEC ? "not a whole ELF file" : file_strerror(errno)
			    : (build_id ? g_strcmp0(build_id, file->build_id) == 0
					: has_same_segments(file, module->symbols))
				    ? NULL
				    : "not the build that the process had loaded";
	if (!cause) {
		module->symbols->file = g_steal_pointer(&file);
		g_clear_pointer(&module->problem, g_free);
	} else if (!module->problem) {
		module->problem = g_strdup_printf("%s%s: %s", image->is_core && root ? root : "",
						  module->path, cause);
	}
}

static void make_stand_in(const heap_image *image, image_module *module)
{
	int made = loaded_image_copy(image->pid, module->start);
	g_autofree char *path = made < 0 ? NULL : descriptor_path(made);
	module->symbols->file = path ? elf_file_open(NULL, path) : NULL;
	module->symbols->is_stand_in = true;
	system_close(made);
}

static void add_module(heap_image *image, const mapping *area, const char *path)
{
	image_module *module = g_new(image_module, 1);
	*module = (image_module){ path, area->start, .symbols = g_new0(module_symbols, 1) };
	module_symbols *own = module->symbols;
	own->image = image;
	own->file = image->is_core ? NULL : open_mapped_file(image, area, path);
	if (!read_segments(image, module)) {
		image_module_free(module);
		return;
	}
	if (!own->file)
		try_file(image, module, image->source->root);
	if (!own->file && image->source->root)
		try_file(image, module, NULL);
	if (!own->file && !image->is_core)
		make_stand_in(image, module);
	g_ptr_array_add(image->modules, module);
}

void image_find_modules(heap_image *image)
{
	const address_space *space = image->source->space;
	for (size_t i = 0; i < space->pieces.count; i++) {
		const piece *part = &space->pieces.items[i];
		const mapping *area = &space->mappings.items[part->mapping];
		if (part->kind == KIND_BINARY && part->start == area->start && !area->offset &&
		    area->inode && !image_module_at(image, area->start))
			add_module(image, area,
				   g_array_index(image->regions, image_region, i).path);
	}
}

image_module *image_module_at(const heap_image *image, uint64_t address)
{
	size_t low = 0;
	for (size_t high = image->modules->len; low < high;) {
		size_t middle = (low + high) / 2;
		image_module *module = image->modules->pdata[middle];
		if (address < module->start)
			high = middle;
		else if (address >= module->end)
			low = middle + 1;
		else
			return module;
	}
	return NULL;
}

/* A page that has the end of one segment and the start of the next was mapped by the later one. */
static const Elf64_Phdr *segment_of_page(const image_module *module, uint64_t address)
{
	for (size_t i = module ? module->symbols->segment_count : 0; i-- > 0;) {
		const Elf64_Phdr *segment = &module->symbols->segments[i];
		uint64_t start = module->bias + segment->p_vaddr;
		if (segment->p_type == PT_LOAD && address >= page_floor(start) &&
		    address < start + segment->p_filesz)
			return segment;
	}
	return NULL;
}

bool image_module_has_page(const heap_image *image, uint64_t address)
{
	return segment_of_page(image_module_at(image, address), address);
}

bool image_module_read(const image_module *module, uint64_t address, uint8_t *page)
{
	const Elf64_Phdr *segment = segment_of_page(module, address);
	if (!segment || !module->symbols->file || module->symbols->is_stand_in)
		return false;
	memset(page, 0, IMAGE_PAGE_BYTES);
	uint64_t offset = address - module->bias - segment->p_vaddr + segment->p_offset;
	return pread(module->symbols->file->fd, page, IMAGE_PAGE_BYTES, (off_t)offset) > 0;
}

/* Returns true to end the visit. */
typedef bool symbol_visitor(const char *name, uint64_t value, void *data);

static bool visit_symbols(const elf_file *file, GElf_Word table, bool are_defined,
			  symbol_visitor *visit, void *data)
{
	for (Elf_Scn *section = NULL; file && (section = elf_nextscn(file->elf, section));) {
		GElf_Shdr header;
		if (!gelf_getshdr(section, &header) || header.sh_type != table)
			continue;
		Elf_Data *entries = elf_getdata(section, NULL);
		GElf_Sym entry;
		for (int i = 0; gelf_getsym(entries, i, &entry); i++) {
			const char *name =
				(entry.st_shndx != SHN_UNDEF) != are_defined ||
						GELF_ST_TYPE(entry.st_info) == STT_TLS
					? NULL
					: elf_strptr(file->elf, header.sh_link, entry.st_name);
			if (name && visit(name, entry.st_value, data))
				return true;
		}
	}
	return false;
}

static bool index_symbol(const char *name, uint64_t value, void *addresses)
{
	g_hash_table_insert(addresses, (char *)name, GSIZE_TO_POINTER(value));
	return false;
}

uint64_t image_module_find(image_module *module, const char *name)
{
	module_symbols *own = module->symbols;
	if (!own->addresses) {
		own->addresses = g_hash_table_new(g_str_hash, g_str_equal);
		visit_symbols(own->file, SHT_SYMTAB, true, index_symbol, own->addresses);
		visit_symbols(own->file, SHT_DYNSYM, true, index_symbol, own->addresses);
	}
	uint64_t value = GPOINTER_TO_SIZE(g_hash_table_lookup(own->addresses, name));
	return value ? module->bias + value : 0;
}

static bool is_named(const char *name, uint64_t value G_GNUC_UNUSED, void *wanted)
{
	return g_str_equal(name, wanted);
}

image_module *image_find_exporter(const heap_image *image, const char *name)
{
	for (size_t i = 0; i < image->modules->len; i++) {
		image_module *module = image->modules->pdata[i];
		if (visit_symbols(module->symbols->file, SHT_DYNSYM, true, is_named, (char *)name))
			return module;
	}
	return NULL;
}

bool image_has_importer(const heap_image *image, const char *name)
{
	for (size_t i = 0; i < image->modules->len; i++) {
		const image_module *module = image->modules->pdata[i];
		if (visit_symbols(module->symbols->file, SHT_DYNSYM, false, is_named, (char *)name))
			return true;
	}
	return false;
}

bool image_has_interpreter(const heap_image *image)
{
	for (size_t i = 0; i < image->modules->len; i++)
		if (((const image_module *)image->modules->pdata[i])->is_interpreter)
			return true;
	return false;
}

const elf_file *image_module_file(const image_module *module)
{
	return module->symbols->file;
}

/* A stripped binary's variables and types are in its debug file, if this machine has it. */
static void locate_debug_file(image_module *module)
{
	module_symbols *own = module->symbols;
	if (own->recorded.path)
		return;
	own->recorded = (code_module){ module->start,
				       module->end,
				       .has_bias = true,
				       .bias = module->bias,
				       .build_id = own->file ? own->file->build_id : NULL,
				       .path = (char *)module->path };
	own->options = (symbols_options){ own->image->source->root, .is_offline = true,
					  .reads_variables = true };
	if (own->recorded.build_id && !elf_file_has_dwarf(own->file))
		own->located = locate_module(&(code_map){ .prefix = "/nonexistent/" },
					     &own->recorded, &own->options);
}

const char *image_module_name_at(image_module *module, uint64_t address)
{
	module_symbols *own = module->symbols;
	if (!own->names) {
		locate_debug_file(module);
		own->names = symbol_table_new(own->file, own->located.debug);
	}
	return symbol_table_find(own->names, address - module->bias);
}

static module_files both_files(image_module *module)
{
	locate_debug_file(module);
	return (module_files){ module->symbols->file, .debug = module->symbols->located.debug };
}

const elf_file *image_module_dwarf_file(image_module *module)
{
	module_files files = both_files(module);
	return module_files_dwarf(&files);
}

debug_info *image_module_open_dwarf(image_module *module)
{
	module_symbols *own = module->symbols;
	own->dwarf_files = both_files(module);
	own->strings = g_string_chunk_new(IMAGE_PAGE_BYTES);
	return own->debug = debug_info_new(&own->recorded, &own->dwarf_files, &own->options,
					   own->strings);
}
