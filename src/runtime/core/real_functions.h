/* Finds the functions that the program would have called if the runtime's hooks were not there. */
#pragma once

#include "format/address_range.h"
#include "runtime/core/runtime.h"

#include <sys/types.h>

/*
 * The functions that dlsym itself may call. Until real_functions_resolve() has run, these are
 * stand-ins, which allocate "early blocks" from a small static buffer.
 */
typedef struct {
	void *(*malloc)(size_t);
	void (*free)(void *);
	void *(*calloc)(size_t, size_t);
	void *(*realloc)(void *, size_t);
	void *(*mmap)(void *, size_t, int, int, int, off_t);
	int (*munmap)(void *, size_t);
} real_function_table;

extern INTERNAL real_function_table real_functions;

/* Where each of these is loaded. The allocator's range is empty if it is glibc's own. */
typedef struct {
	address_range own, executable, libc, loader, libgcc, allocator;
	address_range libpthread;  /* Since glibc 2.34 it is the same as libc. */
	address_range trampolines; /* Those of the allocator's patches, if it has had any. */
	uintptr_t malloc_or_free;  /* The lower of these two functions' entries. */
} code_range_table;

extern INTERNAL code_range_table code_ranges;

static inline bool code_is_in_libc(uintptr_t pc)
{
	return range_holds(code_ranges.libc, pc) || range_holds(code_ranges.libpthread, pc);
}

/* Returns where the file that has this function is loaded; or an empty range. */
address_range code_range_of(void *function);

/*
 * Fills both tables. It does not call the allocator, so it is safe while that initializes itself.
 */
void real_functions_resolve(void);

/*
 * Looks a name up in the libraries after ours, and leaves errno and dlerror() alone. May be NULL.
 */
void *real_function_find(const char *name);

/* Looks a name up in a library that was opened with RTLD_LOCAL. NULL if that is not loaded. */
void *real_function_find_in(const char *path, const char *name);

typedef struct {
	const char *name;
	void *_Atomic address;
} real_function_slot;

/*
 * A hook for any function outside real_functions has REAL_DECLARE(name) at file scope, and calls
 * REAL(name)(...). The name is looked up at the first call, or by real_functions_fill_all().
 */
#define REAL_DECLARE(name)                                                                         \
	static real_function_slot real_##name                                                      \
		__attribute__((section("dmprof_real"), used, aligned(16))) = { #name, NULL }
#define REAL(name)                                                                                 \
	((__typeof__(&(name)))(LOAD(real_##name.address) ?: real_function_fill(&real_##name)))

void *real_function_fill(real_function_slot *slot);

/* Looks up every declared name now, since dlsym is unsafe where some are called, as after vfork. */
void real_functions_fill_all(void);

/* Has the hooks call another function in place of the real one of this name, from now on. */
void real_function_redirect(const char *name, void *function);

/* Whether a block is an early block. Such a block must never be passed to the real allocator. */
bool is_early_block(const void *block);

/* Returns the size that was requested for an early block. */
size_t early_block_bytes(const void *block);

/*
 * Returns a zeroed early block for the helper's table of TLS, or NULL if that is too large. It is
 * the same block each time. In a forked child, asking the real allocator could make it sort its
 * free lists, and so write to thousands of pages that the child shares with its parent.
 */
void *early_block_for_helper(size_t size_bytes);
