/* Describes the allocators that dmprof knows: how to recognize, hook and purge each. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
	FAMILY_JEMALLOC,
	FAMILY_MIMALLOC,
	FAMILY_TCMALLOC,
	FAMILY_PARTITION_ALLOC,
	FAMILY_COUNT,
} family_id;

/* The sets of functions in allocator_entries.h. */
typedef enum {
	ENTRIES_STANDARD,  /* C's, and jemalloc's own. */
	ENTRIES_OPERATORS, /* C++'s. */
	ENTRIES_LIBC,      /* The further names of libc's that an allocator may replace. */
	ENTRIES_TCMALLOC,
	ENTRIES_MIMALLOC,
	ENTRIES_NONE,
} entry_group;

/* The arguments with which a function releases free pages. */
typedef enum {
	PURGE_BY_MALLCTL,
	PURGE_WITH_TRUE,
	PURGE_WITH_ALL_BYTES,
} purge_call;

/* The texts are arrays, since a pointer would cost the runtime a relocation. Lists end with "". */
typedef struct {
	char name[16]; /* Its shared library's name begins with "lib" and this. */

	/* A file that has it holds this constant, or this section, even when it is stripped. */
	char constant[16], section[16];
	/* Parts of the names of its own functions that map memory. */
	char mappers[4][24];
	char mapping_name[16]; /* How the names that it gives mappings with PR_SET_VMA begin. */
	bool maps_unreserved;  /* It uses MAP_NORESERVE, unless the system does not overcommit. */

	/* A build may put any prefix before the names below, and before those of its entries. */
	entry_group entries;
	char marks[4][20]; /* A build has a symbol of at least one of these names. */
	/* Only its entries call these, unless the compiler has inlined those into their callers. */
	char slow_paths[5][24];
	char purgers[3][48]; /* The first of these that a build has releases its free pages. */
	purge_call purge;
} allocator_family;

extern const allocator_family allocator_families[FAMILY_COUNT];

/*
 * Returns how many bytes of a family's constant to search for. A prefix of messages ends with a
 * space, and any other constant is a whole string. Bare names would match files that mention one.
 */
static inline unsigned family_constant_bytes(const allocator_family *family)
{
	unsigned length = __builtin_strlen(family->constant);
	return length + (family->constant[length - 1] != ' ');
}

typedef enum __attribute__((packed)) {
	ALLOCATES,
	ALLOCATES_AT_LEAST, /* It also returns the size that the block really has. */
	ALLOCATES_PAGES,    /* It rounds the size up to whole pages. */
	ALLOCATES_INTO, /* The block argument points to the result; it returns an error number. */
	COPIES_STRING,  /* It allocates, unless the block argument gives it a buffer. */
	COPIES_STRING_INTO,
	COPIES_WIDE_STRING, /* Of 16-bit units. */
	RESIZES,
	RESIZES_OR_FREES, /* It frees the block if it fails. */
	RESIZES_INTO,
	/* Its third argument is a further size to try for. It returns the size. */
	RESIZES_IN_PLACE,
	FREES,
	DESTROYS_HEAP, /* It frees every block of one of mimalloc's heaps. */
	/*
	 * The rest change no block of the program's, and are hooked only in a built-in allocator.
	 */
	MEASURES,    /* It returns how many bytes of a block the program may use. */
	KEEPS_BOOKS, /* It allocates or frees for the allocator itself. */
	CONTROLS,    /* Its first argument names one of jemalloc's operations. */
	SLOW_PATH,   /* See allocator_family.slow_paths. */
} entry_effect;

enum {
	ENTRY_ARGUMENTS = 6, /* An entry takes at most so many words, and returns at most two. */
	ENTRY_NO_ARGUMENT = ENTRY_ARGUMENTS,
};

enum {
#define ENTRY(name, ...) ENTRY_##name,
#include "format/allocator_entries.h"
#undef ENTRY
	ENTRY_COUNT
};

typedef struct {
	uint16_t name_offset;
	uint8_t group; /* An entry_group. */
	entry_effect does;
	uint8_t block, count, size;
} allocator_entry;

extern const allocator_entry allocator_entries[ENTRY_COUNT];

const char *allocator_entry_name(const allocator_entry *entry);
