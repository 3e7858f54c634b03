/* The functions that the program would have called without us, and whose allocator they are. */
#pragma once

#include "capture/sys/arena.h"
#include "runtime/runtime.h"

#include <sys/types.h>

/* Until next_resolve() is done, these are stand-ins that serve dlsym itself. */
typedef struct {
	void *(*malloc)(size_t);
	void (*free)(void *);
	void *(*calloc)(size_t, size_t);
	void *(*realloc)(void *, size_t);
	void *(*mmap)(void *, size_t, int, int, int, off_t);
	int (*munmap)(void *, size_t);
} next_functions;

extern INTERNAL next_functions next;

/* The code of ourselves, of the loader, of libgcc and, unless it is glibc's, of the allocator. */
typedef struct {
	address_range own, loader, libgcc, allocator;
} known_code;

extern INTERNAL known_code code;

/* Allocates nothing, so it is safe while an allocator initializes itself. */
void next_resolve(void);

/* Any other function of a later library, or NULL. It leaves no trace in errno or dlerror(). */
void *next_find(const char *name);

/* The same from a library that was opened with RTLD_LOCAL, if it is loaded. */
void *next_find_in(const char *path, const char *name);

/*
 * Every hook that has no place in next declares NEXT_DECLARE(name), and calls NEXT(name). All are
 * looked up at start-up, as dlsym is not safe everywhere that they are: after vfork, for one.
 */
typedef struct {
	const char *name;
	void *_Atomic address;
} next_slot;

#define NEXT_DECLARE(name)                                                                         \
	static next_slot next_##name                                                               \
		__attribute__((section("dmprof_next"), used, aligned(16))) = { #name, NULL }
#define NEXT(name) ((__typeof__(&(name)))(LOAD(next_##name.address) ?: next_fill(&next_##name)))

void *next_fill(next_slot *slot);
void next_fill_all(void);

/* Whether a block came from the stand-ins. Such a block is never freed. */
bool next_is_early_block(const void *block);
size_t next_early_block_bytes(const void *block);

bool allocator_is_glibc(void);

/* The allocator's own function of this name, or NULL. */
void *allocator_find(const char *name);

/* Looks for what the next two need. */
void allocator_identify(void);
const char *allocator_name(void);

/* Asks it to give free pages back. Returns an error number, or 0. */
int allocator_purge(void);
