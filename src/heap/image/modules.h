/* The program and the libraries that an image's process had loaded, and their symbols. */
#pragma once

#include "heap/image/image.h"
#include "symbols/debug_info.h"

typedef struct module_symbols module_symbols;

typedef struct {
	const char *path;            /* As the process sees it. */
	uint64_t start, end;         /* From its ELF header to the end of its bss. */
	uint64_t bias;               /* What the loader added to the addresses in the file. */
	uint64_t thread_local_bytes; /* The size of its variables in each thread. */
	/* Why its file cannot be used, as "PATH: cause"; or NULL. */
	char *problem;
	bool is_interpreter; /* A language reads its data, so its own C types are of no interest. */
	module_symbols *symbols; /* Private. */
} image_module;

/* Returns the module that holds an address, or NULL. */
image_module *image_module_at(const heap_image *image, uint64_t address);

/*
 * Returns the address of a variable or function that a module defines in .dynsym or .symtab, or 0.
 * The first call for a module indexes its symbols.
 */
uint64_t image_module_find(image_module *module, const char *name);

/* Returns the first module that exports a symbol, or NULL. It indexes nothing. */
image_module *image_find_exporter(const heap_image *image, const char *name);

/* Whether any module takes a symbol from another. */
bool image_has_importer(const heap_image *image, const char *name);

/* Returns the linkage name of the variable or function that holds an address, or NULL. */
const char *image_module_name_at(image_module *module, uint64_t address);

/* Whether any module has been marked as an interpreter. */
bool image_has_interpreter(const heap_image *image);

/* Returns the module's binary, or NULL. */
const elf_file *image_module_file(const image_module *module);

/* Returns the binary or the debug file on this machine that has the module's DWARF, or NULL. */
const elf_file *image_module_dwarf_file(image_module *module);

/* Opens that DWARF, with the locations of variables. It lasts as long as the module. */
debug_info *image_module_open_dwarf(image_module *module);

/* The rest is for the image itself. */

/* Lists the modules of an image's regions, and opens their files. */
void image_find_modules(heap_image *image);
void image_module_free(image_module *module);

/* Whether the page at an address was mapped from a module's file. */
bool image_module_has_page(const heap_image *image, uint64_t address);

/* Reads that page from the file. module may be NULL. Returns false if it cannot. */
bool image_module_read(const image_module *module, uint64_t address, uint8_t *page);
