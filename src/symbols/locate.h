/* Finds a module's binary and debug files, and checks that they are of the recorded build. */
#pragma once

#include "symbols/elf/elf_file.h"
#include "symbols/symbols.h"

typedef struct {
	elf_file *binary;     /* Or NULL. */
	elf_file *debug;      /* A separate debug file, or NULL. */
	const char *named_by; /* For file_open_named(). */
	bool has_bias;
	uint64_t bias;
	/* If neither file was found: why, as "PATH: cause", or NULL if the module has no file. */
	char *problem;
	bool changed; /* The problem is that the file is another build. */
} module_files;

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

/* The names under which --keep saves a module's files in its kept_folder(). */
#define KEPT_BINARY "binary"
#define KEPT_DEBUG "debug"
#define KEPT_SHARED "shared"

/* Returns PREFIX.pre/NAME, or PREFIX.pre if name is NULL. The caller frees it. */
char *kept_path(const code_map *code, const char *name);

/*
 * Returns 16 hexadecimal digits that stand for a module's build: a hash of its build id, or without
 * one, of the run's id and the module's place. The caller frees them.
 */
char *module_identity(const code_map *code, const code_module *module);

/* Returns the folder under PREFIX.pre for one module's files. The caller frees it. */
char *kept_folder(const code_map *code, const code_module *module);

/* Opens the module's files, searching in the order that docs/symbols.md gives. */
module_files locate_module(const code_map *code, const code_module *module,
			   const symbols_options *options);
void module_files_clear(module_files *files);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(module_files, module_files_clear)

/* Returns whichever of the binary and the debug file has DWARF, or NULL. */
elf_file *module_files_dwarf(const module_files *files);

/* Whether the debug file is the system's, from /usr/lib/debug. */
bool module_files_has_installed_debug(const module_files *files);

/*
 * Opens the file to which dwz moved the DWARF that debug shares with other files. is_needed says
 * whether debug refers to such a file. Returns NULL if it does not, or if the file is missing.
 */
elf_file *locate_shared(const elf_file *debug, const symbols_options *options, bool *is_needed);
