#include "symbols/elf/elf_file.h"

#include "base/files.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

char *build_id_text(const void *bytes, size_t size_bytes)
{
	GString *text = g_string_new(NULL);
	for (size_t i = 0; i < size_bytes; i++)
		g_string_append_printf(text, "%02x", ((const unsigned char *)bytes)[i]);
	return g_string_free(text, FALSE);
}

elf_file *elf_file_open(const char *root, const char *path)
{
	return elf_file_open_named(NULL, root, path);
}

elf_file *elf_file_open_named(const char *named_by, const char *root, const char *path)
{
	int fd = file_open_named(named_by, root, path);
	if (fd < 0)
		return NULL;

	elf_version(EV_CURRENT);
	elf_file *file = g_new0(elf_file, 1);
	file->path = root ? g_build_filename(root, path, NULL) : g_strdup(path);
	file->fd = fd;
	file->elf = elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL);

	struct stat status;
	GElf_Ehdr header;
	if (fstat(fd, &status) != 0 || !gelf_getehdr(file->elf, &header) ||
	    header.e_shoff + (uint64_t)header.e_shnum * header.e_shentsize >
		    (uint64_t)status.st_size) {
		elf_file_free(file);
		errno = ENOEXEC;
		return NULL;
	}
	file->modified_seconds =
		(double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec / 1e9;

	const void *id;
	ssize_t id_bytes = dwelf_elf_gnu_build_id(file->elf, &id);
	if (id_bytes > 0)
		file->build_id = build_id_text(id, id_bytes);
	return file;
}

void elf_file_free(elf_file *file)
{
	if (!file)
		return;
	elf_end(file->elf);
	close(file->fd);
	g_free(file->build_id);
	g_free(file->path);
	g_free(file);
}

char *descriptor_path(int fd)
{
	return g_strdup_printf("/proc/self/fd/%d", fd);
}

char *elf_file_real_path(const elf_file *file)
{
	/* By its descriptor, because a link in the path may hold only within a sysroot. */
	g_autofree char *fd_path = descriptor_path(file->fd);
	char *real = realpath(fd_path, NULL);
	return real ? real : g_strdup(file->path);
}

char *elf_file_real_folder(const elf_file *file)
{
	g_autofree char *real = elf_file_real_path(file);
	return g_path_get_dirname(real);
}

const char *elf_file_section_name(const elf_file *file, const GElf_Shdr *header)
{
	size_t names;
	const char *name = elf_getshdrstrndx(file->elf, &names) == 0
				   ? elf_strptr(file->elf, names, header->sh_name)
				   : NULL;
	return name ? name : "";
}

Elf_Scn *elf_file_section(const elf_file *file, const char *name)
{
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
		    g_str_equal(elf_file_section_name(file, &header), name))
			return section;
	return NULL;
}

byte_span elf_file_section_bytes(const elf_file *file, const char *name)
{
	g_autofree char *gnu_name = g_strconcat(".z", name + 1, NULL);
	Elf_Scn *section = elf_file_section(file, name);
	section = section ? section : elf_file_section(file, gnu_name);
	GElf_Shdr header;
	if (!gelf_getshdr(section, &header) ||
	    (header.sh_flags & SHF_COMPRESSED && elf_compress(section, 0, 0) < 0))
		return span_over(NULL, 0);
	Elf_Data *data = elf_getdata(section, NULL);
	return data ? span_over(data->d_buf, data->d_size) : span_over(NULL, 0);
}

bool elf_file_has_dwarf(const elf_file *file)
{
	return elf_file_section(file, ".debug_info") || elf_file_section(file, ".zdebug_info");
}

static bool section_is_dwarf(const char *name)
{
	return g_str_has_prefix(name, ".debug_") || g_str_has_prefix(name, ".zdebug_");
}

bool section_is_needed_dwarf(const char *name)
{
	static const char *const needed[] = {
		"abbrev",   "addr", "info",        "line",  "line_str", "ranges",
		"rnglists", "str",  "str_offsets", "types", NULL,
	};
	if (!section_is_dwarf(name))
		return false;
	const char *rest = strchr(name, '_') + 1;
	g_autofree char *kind = g_strndup(rest, strcspn(rest, ".")); /* Without ".dwo". */
	return g_strv_contains(needed, kind);
}

/*
 * libdw inflates every section that it knows, and location lists are a third of the whole. It would
 * also open the shared file by itself, without checking its build id.
 */
Dwarf *elf_file_open_dwarf(elf_file *file, bool keeps_locations)
{
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		const char *name =
			gelf_getshdr(section, &header) ? elf_file_section_name(file, &header) : "";
		if (g_str_equal(name, SHARED_LINK_SECTION) ||
		    (section_is_dwarf(name) && !section_is_needed_dwarf(name) &&
		     !(keeps_locations && strstr(name, "debug_loc")))) {
			header.sh_type = SHT_NOBITS;
			gelf_update_shdr(section, &header);
		}
	}
	return dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
}

static bool is_mapped_as(const GElf_Phdr *segment, uint64_t file_offset, uint64_t size_bytes)
{
	/* tcmalloc lists the segment itself, not the pages that it is mapped in. */
	if (file_offset == segment->p_offset && size_bytes == segment->p_memsz)
		return true;
	/* The run may be from a machine with other pages than ours. */
	for (uint64_t page_bytes = 4096; page_bytes <= 65536; page_bytes *= 4) {
		uint64_t end = segment->p_offset + segment->p_filesz + page_bytes - 1;
		if (file_offset == (segment->p_offset & -page_bytes) &&
		    file_offset + size_bytes == (end & -page_bytes))
			return true;
	}
	return false;
}

bool elf_file_bias(const elf_file *file, uint64_t start, uint64_t end, uint64_t file_offset,
		   uint64_t *bias)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		/* lld and mold put several segments in one page of the file. */
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
		    is_mapped_as(&segment, file_offset, end - start)) {
			*bias = start - file_offset + segment.p_offset - segment.p_vaddr;
			return true;
		}
	}
	return false;
}
