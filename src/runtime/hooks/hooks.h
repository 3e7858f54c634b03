/* What the files that define the hooks share, with each other and with the calls of dmprof.h. */
#pragma once

#include "runtime/lifecycle/lifecycle.h"

/* Points malloc, calloc, realloc and free at the cheapest code that serves a mode. */
void malloc_hooks_select(recording_mode mode);

/*
 * Hooks can be called before the library's constructor, so each calls this first. It returns false
 * only for the calls that preparing makes itself.
 */
static inline bool runtime_prepare(void)
{
	return LIKELY(LOAD(process.is_prepared)) || lifecycle_prepare(malloc_hooks_select);
}

/* Tests whether the program's calls to malloc reach the hook. No other thread may be running. */
bool malloc_hooks_are_reached(void);

/* The hooks under private names, which an executable that defines malloc cannot interpose. */
void *hooked_malloc(size_t size_bytes);
void *hooked_aligned(size_t alignment, size_t size_bytes);
void *hooked_realloc(void *block, size_t size_bytes);
void hooked_free(void *block);

/* Decides, for each operator new and delete, whether to call the real one or malloc and free. */
void operator_hooks_resolve(void);
