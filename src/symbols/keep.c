#include "symbols/keep.h"

#include "base/error.h"
#include "base/files.h"
#include "base/paths.h"
#include "symbols/locate.h"
#include "symbols/perf_map.h"
#include "symbols/saving.h"
#include "symbols/split/units.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>

static bool fail(GError **error, const char *path, const char *cause)
{
	g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "%s: cannot keep symbols here: %s", path,
		    cause);
	return false;
}

/*
 * A folder of ours, held open. Files are written through its descriptor, because whoever owns the
 * folder above it could put a link in its place at any moment.
 */
typedef struct {
	char *path;      /* For messages. */
	char *held_path; /* /proc/self/fd/N */
	int fd;
} own_folder;

static void own_folder_clear(own_folder *folder)
{
	if (folder->held_path)
		close(folder->fd);
	g_free(folder->held_path);
	g_free(folder->path);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(own_folder, own_folder_clear)

/* Makes and opens the folder at path, which lies directly in parent unless that is NULL. */
static bool make_folder(own_folder *folder, const own_folder *parent, const char *path,
			GError **error)
{
	int at = parent ? dup(parent->fd) : path_open_parent(path);
	if (at < 0)
		return fail(error, path, g_strerror(errno));
	g_autofree char *name = g_path_get_basename(path);
	bool is_there = mkdirat(at, name, 0700) == 0 || errno == EEXIST;
	folder->fd = is_there ? openat(at, name, O_PATH | O_NOFOLLOW | O_CLOEXEC) : -1;
	close(at);
	if (folder->fd < 0)
		return fail(error, path, g_strerror(errno));
	folder->path = g_strdup(path);
	folder->held_path = descriptor_path(folder->fd);

	struct stat status;
	if (fstat(folder->fd, &status) != 0 || !S_ISDIR(status.st_mode))
		return fail(error, path, "it is a link or a file, not a folder");
	/* Its owner could put a link in place of anything in it. */
	return status.st_uid == geteuid() || fail(error, path, "it is another user's");
}

static bool is_needed(const GElf_Shdr *header, const char *name)
{
	return header->sh_type == SHT_SYMTAB || header->sh_type == SHT_DYNSYM ||
	       header->sh_type == SHT_STRTAB || header->sh_type == SHT_NOTE ||
	       section_is_needed_dwarf(name) || g_str_has_prefix(name, ".gnu_debug");
}

static bool copy_section(const elf_file *file, Elf_Scn *section, Elf *out)
{
	GElf_Shdr header;
	Elf_Scn *copy = elf_newscn(out);
	if (!copy || !gelf_getshdr(section, &header))
		return false;
	Elf_Data *data = elf_newdata(copy);
	Elf_Data *raw = is_needed(&header, elf_file_section_name(file, &header))
				? elf_rawdata(section, NULL)
				: NULL;
	if (!data)
		return false;
	if (raw) {
		data->d_buf = raw->d_buf;
		data->d_size = raw->d_size;
	} else {
		/* It keeps its number and address, which symbols and line tables depend on. */
		header.sh_type = SHT_NOBITS;
		header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
		header.sh_entsize = 0;
	}
	header.sh_addralign = header.sh_type == SHT_NOTE ? header.sh_addralign : 8;
	data->d_align = 1;
	return gelf_update_shdr(copy, &header);
}

/* Without code and data, which are nine tenths of a stripped library. */
static bool write_slim_copy(const elf_file *file, Elf *out)
{
	GElf_Ehdr header;
	size_t segment_count;
	if (!gelf_getehdr(file->elf, &header) || elf_getphdrnum(file->elf, &segment_count) != 0 ||
	    !gelf_newehdr(out, gelf_getclass(file->elf)) || !gelf_update_ehdr(out, &header) ||
	    (segment_count > 0 && !gelf_newphdr(out, segment_count)))
		return false;
	GElf_Phdr segment;
	for (int i = 0; (size_t)i < segment_count; i++)
		if (!gelf_getphdr(file->elf, i, &segment) || !gelf_update_phdr(out, i, &segment))
			return false;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (!copy_section(file, section, out))
			return false;
	elf_flagelf(out, ELF_C_SET, ELF_F_PERMISSIVE);
	return elf_update(out, ELF_C_WRITE) >= 0;
}

static uint64_t slim_copy_bytes(const elf_file *file)
{
	uint64_t size_bytes = 0;
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
		    is_needed(&header, elf_file_section_name(file, &header)))
			size_bytes += header.sh_size;
	return size_bytes;
}

static bool keep_file(const elf_file *file, const own_folder *folder, const char *name,
		      GError **error)
{
	g_autofree char *path = g_build_filename(folder->path, name, NULL);
	/* With no sections there are no symbols to keep. */
	if (!file || !elf_nextscn(file->elf, NULL) || g_str_equal(file->path, path))
		return true;
	if (!saving_check_room(path, slim_copy_bytes(file), error))
		return false;

	g_autofree char *temporary = g_build_filename(folder->held_path, "new-XXXXXX", NULL);
	int fd = g_mkstemp_full(temporary, O_RDWR | O_CLOEXEC, 0600);
	if (fd < 0)
		return fail(error, path, g_strerror(errno));
	g_auto(file_size_guard) guard = file_size_guard_begin();
	Elf *out = elf_begin(fd, ELF_C_WRITE, NULL);
	errno = 0;
	const char *cause = write_slim_copy(file, out) ? NULL
			    : errno                    ? g_strerror(errno)
						       : elf_errmsg(-1);
	elf_end(out);
	if (close(fd) != 0 || (!cause && renameat(AT_FDCWD, temporary, folder->fd, name) != 0))
		cause = g_strerror(errno);
	if (cause)
		unlink(temporary);
	return !cause || fail(error, path, cause);
}

/* A unit from a package is saved as a .dwo file too. */
static bool keep_split_unit(split_units *units, Dwarf_Die *skeleton, const own_folder *folder,
			    GError **error)
{
	Dwarf_Die unit;
	g_autoptr(elf_file) dwo = split_units_open(units, skeleton, &unit);
	g_autofree char *name = split_kept_name(skeleton);
	split_units_close_all(units);
	return keep_file(dwo, folder, name, error);
}

static bool keep_split_units(elf_file *owner, split_units *units, const own_folder *folder,
			     GError **error)
{
	/* Skeletons need it; and opening any other DWARF would inflate it for nothing. */
	if (!elf_file_section(owner, ".debug_addr") && !elf_file_section(owner, ".zdebug_addr"))
		return true;
	Dwarf *dwarf = elf_file_open_dwarf(owner, false);
	bool kept = true;
	Dwarf_Die unit;
	for (Dwarf_CU *at = NULL;
	     kept && dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;)
		kept = !unit.cu || !split_file_name(&unit) ||
		       keep_split_unit(units, &unit, folder, error);
	dwarf_end(dwarf);
	return kept;
}

static bool keep_module(const own_folder *top, const code_map *code, const code_module *module,
			const symbols_options *options, GError **error)
{
	g_auto(module_files) files = locate_module(code, module, options);
	/* A maps line, which has no bias, need not be of a binary at all. */
	if (files.problem && module->has_bias)
		g_warning("%s; its symbols are not kept", files.problem);
	if (!files.binary && !files.debug)
		return true;
	g_autofree char *path = kept_folder(code, module);
	g_auto(own_folder) folder = { 0 };
	elf_file *dwarf = module_files_dwarf(&files);
	bool needs_shared;
	g_autoptr(elf_file) shared = dwarf ? locate_shared(dwarf, options, &needs_shared) : NULL;
	g_autoptr(split_units) units = split_units_new(module, &files, options);
	return make_folder(&folder, top, path, error) &&
	       keep_file(files.binary, &folder, KEPT_BINARY, error) &&
	       keep_file(files.debug, &folder, KEPT_DEBUG, error) &&
	       keep_file(shared, &folder, KEPT_SHARED, error) &&
	       (!dwarf || keep_split_units(dwarf, units, &folder, error));
}

bool keep_run(const code_map *code, const symbols_options *options, GError **error)
{
	g_autofree char *top_path = kept_path(code, NULL);
	g_auto(own_folder) top = { 0 };
	if (!make_folder(&top, NULL, top_path, error))
		return false;
	for (size_t i = 0; i < code->module_count; i++) {
		if (options->progress)
			options->progress("keeping symbols", i, code->module_count);
		if (!keep_module(&top, code, &code->modules[i], options, error))
			return false;
	}
	if (options->progress)
		options->progress("keeping symbols", code->module_count, code->module_count);

	g_autoptr(GBytes) map = perf_map_read(code, options);
	return !map || keep_perf_map(code, map, error);
}

bool keep_perf_map(const code_map *code, GBytes *map, GError **error)
{
	g_autofree char *top_path = kept_path(code, NULL);
	g_auto(own_folder) top = { 0 };
	if (!make_folder(&top, NULL, top_path, error))
		return false;
	g_autofree char *map_path = perf_map_kept_path(code);
	g_autofree char *held_path = g_strconcat(top.held_path, strrchr(map_path, '/'), NULL);
	return saving_replace(held_path, g_bytes_get_data(map, NULL), g_bytes_get_size(map), error);
}
