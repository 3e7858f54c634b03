/* An open ELF file: a binary, or a file of debug information. */
#pragma once

#include <elfutils/libdw.h>
#include <gelf.h>
#include <glib.h>
#include <stdbool.h>

typedef struct {
	char *path; /* With its root, for messages and for finding its neighbours. */
	int fd;
	Elf *elf;       /* A private mapping: changes to it never reach the file. */
	char *build_id; /* Lower-case hexadecimal, or NULL. */
	double modified_seconds;
} elf_file;

/* As file_open_regular(); errno is ENOEXEC for what is not a whole ELF file. */
elf_file *elf_file_open(const char *root, const char *path);
void elf_file_free(elf_file *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(elf_file, elf_file_free)

/* The folder that holds the file itself, not a link to it. */
char *elf_file_real_folder(const elf_file *file);

/* "" if the section has no name. */
const char *elf_file_section_name(const elf_file *file, const GElf_Shdr *header);

/* The section of that name if it has contents, else NULL. */
Elf_Scn *elf_file_section(const elf_file *file, const char *name);

bool elf_file_has_dwarf(const elf_file *file);

/* Whether this is a section of DWARF that names and lines depend on. */
bool section_is_needed_dwarf(const char *name);

#define SHARED_LINK_SECTION ".gnu_debugaltlink"

/* NULL if it cannot. From then on, the link above and other DWARF than that seem to be empty. */
Dwarf *elf_file_open_dwarf(elf_file *file);

/* The bias of a mapping of the file's code, if the file has code that would be mapped so. */
bool elf_file_bias(const elf_file *file, uint64_t start, uint64_t end, uint64_t file_offset,
		   uint64_t *bias);

char *build_id_text(const void *bytes, size_t size_bytes);
