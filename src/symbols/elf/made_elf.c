#include "symbols/elf/made_elf.h"

#include "base/files.h"

#include <sys/mman.h>
#include <unistd.h>

struct made_elf {
	int fd; /* -1 once nothing will be written. */
	Elf *elf;
	Dwarf *dwarf;
	GByteArray *names;
};

made_elf *made_elf_new(void)
{
	int fd = memfd_create("dmprof", MFD_CLOEXEC);
	if (fd < 0)
		return NULL;
	g_autoptr(made_elf) made = g_new(made_elf, 1);
	*made = (made_elf){ fd, elf_begin(fd, ELF_C_WRITE, NULL), NULL, g_byte_array_new() };
	append_string(made->names, "");
	Elf64_Ehdr *header = elf64_newehdr(made->elf);
	if (!header)
		return NULL;
	header->e_ident[EI_DATA] = ELFDATA2LSB;
	header->e_type = ET_REL;
	header->e_version = EV_CURRENT;
	return g_steal_pointer(&made);
}

void made_elf_free(made_elf *made)
{
	if (!made)
		return;
	dwarf_end(made->dwarf);
	elf_end(made->elf);
	if (made->fd >= 0)
		close(made->fd);
	g_byte_array_unref(made->names);
	g_free(made);
}

static size_t add_name(made_elf *made, const char *name)
{
	size_t offset = made->names->len;
	append_string(made->names, name);
	return offset;
}

/* Returns the section's number. */
static size_t add_section(made_elf *made, size_t name_offset, Elf64_Word type, byte_span bytes)
{
	Elf_Scn *section = elf_newscn(made->elf);
	Elf64_Shdr *header = elf64_getshdr(section);
	Elf_Data *data = elf_newdata(section);
	if (!header || !data)
		return SHN_UNDEF;
	header->sh_name = name_offset;
	header->sh_type = type;
	data->d_buf = (void *)bytes.at;
	data->d_size = span_size(bytes);
	data->d_align = 1;
	return elf_ndxscn(section);
}

void made_elf_add(made_elf *made, const char *name, byte_span bytes)
{
	if (span_size(bytes) > 0)
		add_section(made, add_name(made, name), SHT_PROGBITS, bytes);
}

static bool write_file(made_elf *made)
{
	g_auto(file_size_guard) guard = file_size_guard_begin();
	size_t name_offset = add_name(made, ".shstrtab");
	elf64_getehdr(made->elf)->e_shstrndx = add_section(
		made, name_offset, SHT_STRTAB, span_over(made->names->data, made->names->len));
	return elf_update(made->elf, ELF_C_WRITE) >= 0;
}

/* Some versions of libdw ask for a section's data, and others for its raw data. */
static bool lend_bytes(Elf_Scn *section, const Elf_Data *bytes)
{
	Elf_Data *forms[] = { elf_rawdata(section, NULL), elf_getdata(section, NULL) };
	for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
		if (!forms[i])
			return false;
		forms[i]->d_buf = bytes->d_buf;
		forms[i]->d_size = bytes->d_size;
	}
	return true;
}

/*
 * Only a section that was read from a file has raw data. The sections may be large, so this writes
 * one byte of each, reads that file, and then points its sections at the borrowed bytes.
 */
static bool reopen_without_copying(made_elf *made)
{
	g_autoptr(GArray) whole = g_array_new(FALSE, FALSE, sizeof(Elf_Data));
	for (Elf_Scn *section = NULL; (section = elf_nextscn(made->elf, section));) {
		Elf_Data *data = elf_getdata(section, NULL);
		if (!data)
			return false;
		g_array_append_val(whole, *data);
		data->d_size = 1;
	}
	if (!write_file(made))
		return false;
	elf_end(made->elf);
	made->elf = elf_begin(made->fd, ELF_C_READ, NULL);
	for (size_t i = 0; i < whole->len; i++)
		if (!lend_bytes(elf_getscn(made->elf, i + 1), &g_array_index(whole, Elf_Data, i)))
			return false;
	return true;
}

Dwarf *made_elf_open_dwarf(made_elf *made)
{
	if (reopen_without_copying(made))
		made->dwarf = dwarf_begin_elf(made->elf, DWARF_C_READ, NULL);
	/* A program may have more units than we may have descriptors. */
	elf_cntl(made->elf, ELF_C_FDDONE);
	close(made->fd);
	made->fd = -1;
	return made->dwarf;
}

elf_file *made_elf_write(made_elf *made)
{
	g_autofree char *path = descriptor_path(made->fd);
	return write_file(made) ? elf_file_open(NULL, path) : NULL;
}
