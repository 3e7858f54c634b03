/* What the rest of the runtime needs from the files that define the hooks. */
#pragma once

#include "runtime/recorder.h"

/* Points malloc, calloc, realloc and free at the cheapest code that serves a mode. */
void malloc_hooks_select(recording_mode mode);

/* Whether the program's calls to malloc come to us. Only before other threads are started. */
bool malloc_hooks_are_reached(void);

/* The hooks themselves, whoever else defines those names. */
void *hooked_malloc(size_t size_bytes);
void *hooked_aligned(size_t alignment, size_t size_bytes);
void *hooked_realloc(void *block, size_t size_bytes);
void hooked_free(void *block);

/* Decides, for each operator new and delete, whether it goes on or through malloc and free. */
void operator_hooks_resolve(void);
