/*
 * Reads the dynamic tables of loaded files. Unlike dlsym, it allocates nothing and sets no error.
 */
#pragma once

#include "runtime/core/runtime.h"

#include <dlfcn.h>
#include <link.h>

/* The tables of one file. They are all empty if it has no symbols. */
typedef struct {
	ElfW(Sym) * symbols;
	size_t symbol_count;        /* Only for a file with no GNU hash table. */
	const uint32_t *hash_table; /* In the GNU form, or NULL. */
	size_t relative_count;      /* So many of the first relocations name no symbol. */
	const char *names;
	const ElfW(Rela) * relocations[2];
	size_t relocation_counts[2];
} dynamic_tables;

dynamic_tables dynamic_read(uintptr_t bias, const ElfW(Dyn) * entries);

/* The same, for a file as dl_iterate_phdr gives it. */
dynamic_tables dynamic_read_file(const struct dl_phdr_info *file);

/* Returns the segment of a file's thread-local variables, or NULL. */
const ElfW(Phdr) * dynamic_tls_segment(const struct dl_phdr_info *file);

size_t dynamic_symbol_count(const dynamic_tables *tables);

/*
 * Returns the file's definition of a name, or NULL. Like dynamic_read(), it calls nothing of
 * libc's.
 */
const ElfW(Sym) * dynamic_find(const dynamic_tables *tables, const char *name);

/* Returns the file that is loaded at an address, or NULL. */
const struct link_map *dynamic_file_at(const void *address);

/* Returns the executable. */
const struct link_map *dynamic_first_file(void);

typedef int dynamic_visitor(struct dl_phdr_info *file, size_t file_bytes, void *data);

/*
 * Like dl_iterate_phdr. Under the loader's lock it avoids that function's own lock, which would
 * stay held for ever in a child that another thread forked meanwhile.
 */
int dynamic_each_file(dynamic_visitor *visit, void *data);

/* Whether any loaded file but the runtime defines a name. */
bool dynamic_is_defined_elsewhere(const char *name);
