/*
 * Reads the symbols and constants of a loaded module from its file. It copies them through small
 * buffers, since mapping them would raise the program's RSS. Nothing here calls malloc.
 */
#pragma once

#include "runtime/core/loaded_file.h"

enum {
	FILE_WINDOW_BYTES = 32 * 1024,
	SYMBOL_NAME_LIMIT = 80,
};

typedef struct {
	int fd;
	uintptr_t bias;
	const ElfW(Phdr) * segments;
	size_t segment_count;
	ElfW(Ehdr) header;
	ElfW(Shdr) symbols, names; /* Of .symtab if there is one, and otherwise of .dynsym. */
	uint64_t window_start, window_bytes, last_name;
	ElfW(Sym) batch[FILE_WINDOW_BYTES / sizeof(ElfW(Sym))];
	char window[FILE_WINDOW_BYTES];
} module_file;

/* Returns false if the file cannot be read, or is no longer the one that was loaded. */
bool module_file_open(module_file *file, const loaded_file *loaded);
void module_file_close(module_file *file);

/* The name may be changed. */
typedef void symbol_visitor(char *name, const ElfW(Sym) * symbol, void *data);

/* Visits the defined symbols and the source files in order, but for those with long names. */
void module_file_visit(module_file *file, symbol_visitor *visit, void *data);

/* Whether any name passes a test. That is much faster than a visit, as it reads them in order. */
bool module_file_has_name(module_file *file, bool (*test)(const char *name, size_t length));

/*
 * Whether any direct call or jump in the file's code passes a test. The code is not decoded, so
 * the test is also given bytes that only look like one.
 */
bool module_file_has_call(module_file *file, bool (*test)(uintptr_t from, uintptr_t to, void *data),
			  void *data);

/* Whether the file has a section of this name that holds these bytes, which may be none. */
bool module_file_holds(module_file *file, const char *section, const void *bytes,
		       size_t size_bytes);

/* Whether a function is readable code, and begins in memory as it does in the file. */
bool module_file_has_code(const module_file *file, const uint8_t *entry, size_t size_bytes);
