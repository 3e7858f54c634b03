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

static bool complete(made_elf *made, Elf_Cmd command)
{
	size_t name_offset = add_name(made, ".shstrtab");
	elf64_getehdr(made->elf)->e_shstrndx = add_section(
		made, name_offset, SHT_STRTAB, span_over(made->names->data, made->names->len));
	return elf_update(made->elf, command) >= 0;
}

Dwarf *made_elf_open_dwarf(made_elf *made)
{
	if (complete(made, ELF_C_NULL))
		made->dwarf = dwarf_begin_elf(made->elf, DWARF_C_READ, NULL);
	/* A program may have more units than we may have descriptors. */
	elf_cntl(made->elf, ELF_C_FDDONE);
	close(made->fd);
	made->fd = -1;
	return made->dwarf;
}

elf_file *made_elf_write(made_elf *made)
{
	g_auto(file_size_guard) guard = file_size_guard_begin();
	g_autofree char *path = descriptor_path(made->fd);
	return complete(made, ELF_C_WRITE) ? elf_file_open(NULL, path) : NULL;
}
