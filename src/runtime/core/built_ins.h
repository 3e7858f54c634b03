/*
 * The built-in allocators of the process: those that are linked into a module, so that the hooks
 * which the runtime exports never see their calls. runtime/builtin finds them, and
 * hooks/built_in.c patches them.
 */
#pragma once

#include "capture/sys/output.h"
#include "format/address_range.h"
#include "format/allocators.h"
#include "runtime/core/runtime.h"

enum {
	BUILT_IN_LIMIT = 16,
	MAPPER_LIMIT = 48,
};

typedef enum __attribute__((packed)) {
	BUILT_IN_NONE,    /* The record is free. */
	BUILT_IN_FOUND,   /* It is not patched at present. */
	BUILT_IN_PATCHED, /* None of its entries has been called yet. */
	BUILT_IN_CALLED,  /* Its blocks are being recorded. */
	BUILT_IN_REFUSED, /* It cannot be patched. */
	/* Calls turned out to pass the patches by, so its blocks do not count. */
	BUILT_IN_WITHDRAWN,
} built_in_state;

typedef struct {
	_Atomic built_in_state state;
	uint8_t number;   /* Its place among the records, from 1. */
	family_id family; /* FAMILY_COUNT for an executable's own that is of no known family. */
	bool is_malloc;   /* It defines the malloc that the whole process calls. */
	/*
	 * Its entries cannot be inlined into their callers, or its slow paths would show if they
	 * were.
	 */
	bool is_trusted;
	atomic_bool has_freed; /* A recorded block has been freed through its entries. */
	/*
	 * The program has asked for a block's usable size, so it may be using all of every block.
	 */
	atomic_bool counts_usable;
	_Atomic unsigned missed_frees, unknown_frees;
	const char *cause; /* Why it is refused or withdrawn. */
	void *purger;
	size_t (*measure)(void *block); /* Its malloc_usable_size, or NULL. */
	const void *link_map;
	address_range module, trampolines;
	address_range mappers[MAPPER_LIMIT]; /* The code of its functions that map memory. */
	char module_name[64];
} built_in;

typedef struct {
	_Atomic size_t count; /* Of the records that have ever been used. */
	built_in all[BUILT_IN_LIMIT];
} built_in_table;

extern INTERNAL built_in_table built_ins;

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares the variable. */
#define FOR_EACH_BUILT_IN(each)                                                                    \
	for (built_in *each = built_ins.all; (each) < built_ins.all + LOAD(built_ins.count);       \
	     (each)++)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline bool built_in_is_hooked(const built_in *one)
{
	built_in_state state = LOAD(one->state);
	return state == BUILT_IN_PATCHED || state == BUILT_IN_CALLED;
}

/* Returns its family's name, or "malloc". */
const char *built_in_name(const built_in *one);

/* Whether its module is still where it was. */
bool built_in_is_loaded(const built_in *one);

/* Returns the allocator for which this thread maps or unmaps memory from an address, or NULL. */
const built_in *built_in_calling(uintptr_t caller_pc);

/* Whether all the blocks in an allocator's mappings are known, so that the rest of them is free. */
bool built_in_is_known_whole(const built_in *one);

/* Returns the allocator that defines the process's malloc, in any state; or NULL. */
built_in *built_in_malloc(void);

/* Whether any allocator is withdrawn. Then blocks count only in an allocator's known memory. */
bool built_ins_have_withdrawn(void);

/* Whether any allocator is hooked or may yet be. */
bool built_ins_are_usable(void);

/* Writes the key Unhooked of a dump, if any allocator is refused or withdrawn. */
void built_ins_write_meta(output *out);
