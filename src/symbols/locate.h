/* Finds the files that describe a module, and makes sure that they are the recorded build's. */
#pragma once

#include "symbols/elf_file.h"
#include "symbols/symbols.h"

typedef struct {
	elf_file *binary; /* Or NULL. */
	elf_file *debug;  /* A separate debug file, or NULL. */
	bool has_bias;
	uint64_t bias;
	/* If neither file was found: why, as "PATH: cause", or NULL if the module has no file. */
	char *problem;
	bool changed; /* The problem is that the file is another build. */
} module_files;

/* What --keep calls a module's files, in the folder kept_folder(). */
#define KEPT_BINARY "binary"
#define KEPT_DEBUG "debug"
#define KEPT_SHARED "shared"

/* PREFIX.pre/NAME, or PREFIX.pre for NULL. */
char *kept_path(const code_map *code, const char *name);
char *kept_folder(const code_map *code, const code_module *module);

module_files locate_module(const code_map *code, const code_module *module,
			   const symbols_options *options);
void module_files_clear(module_files *files);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(module_files, module_files_clear)

/* The one of the two files that has DWARF, or NULL. */
elf_file *module_files_dwarf(const module_files *files);

/* The file to which dwz moved what debug shares with others; NULL if none, or if it is missing. */
elf_file *locate_shared(const elf_file *debug, const symbols_options *options, bool *is_needed);
