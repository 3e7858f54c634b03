/* An open ELF file: a binary, or a file of debug information. */
#pragma once

#include "symbols/elf/byte_span.h"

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
	const char *named_by; /* For file_open_named(), with the paths that this file names. */
} elf_file;

/*
 * Opens path under root, as file_open_regular() does. Returns NULL with errno on failure; ENOEXEC
 * means that the file is not ELF, or is truncated.
 */
elf_file *elf_file_open(const char *root, const char *path);

/* Likewise for a path that a run names, as file_open_named() does. */
elf_file *elf_file_open_named(const char *named_by, const char *root, const char *path);

void elf_file_free(elf_file *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(elf_file, elf_file_free)

/* Returns a path by which an open descriptor's file can be opened again. The caller frees it. */
char *descriptor_path(int fd);

/* These return the file's path, and its folder, once links are resolved. The caller frees it. */
char *elf_file_real_path(const elf_file *file);
char *elf_file_real_folder(const elf_file *file);

/* Returns a section's name, or "" if it has none. */
const char *elf_file_section_name(const elf_file *file, const GElf_Shdr *header);

/* Returns the section of that name, or NULL if there is none or it has no contents. */
Elf_Scn *elf_file_section(const elf_file *file, const char *name);

/*
 * Returns the contents of a section, inflated if need be; they are empty if there is none. A
 * .debug_NAME is also found as .zdebug_NAME, but only elf_file_open_dwarf() inflates that form.
 */
byte_span elf_file_section_bytes(const elf_file *file, const char *name);

bool elf_file_has_dwarf(const elf_file *file);

/* Whether name is one of the DWARF sections from which function names and lines are read. */
bool section_is_needed_dwarf(const char *name);

/* The section that names the file to which dwz moved DWARF that several files share. */
#define SHARED_LINK_SECTION ".gnu_debugaltlink"

/*
 * Opens the file's DWARF, or returns NULL. To spare libdw needless work, it first marks
 * SHARED_LINK_SECTION and the unneeded DWARF sections as empty, so read those before calling it.
 */
Dwarf *elf_file_open_dwarf(elf_file *file, bool keeps_locations);

/*
 * Computes the load bias from a line of a maps file. Returns false if none of the file's executable
 * segments would be mapped with that size and offset.
 */
bool elf_file_bias(const elf_file *file, uint64_t start, uint64_t end, uint64_t file_offset,
		   uint64_t *bias);

/* Returns a build id in lower-case hexadecimal. The caller frees it. */
char *build_id_text(const void *bytes, size_t size_bytes);
