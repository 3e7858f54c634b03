/* Identifies the program's allocator, and asks it to give free pages back to the kernel. */
#pragma once

#include "format/address_range.h"

#include <stdbool.h>

/* Whether malloc is glibc's own. It is right as soon as real_functions_resolve() has run. */
bool allocator_is_glibc(void);

/* Looks up what the functions below need. It calls dlsym, so call it from the constructor. */
void allocator_identify(void);

/* Returns "glibc", "jemalloc", "tcmalloc", "mimalloc" or "other". */
const char *allocator_name(void);

/* Returns where a thread has the allocator's thread-local variables. It is empty for glibc's. */
address_range allocator_thread_locals(uintptr_t thread_pointer);

/* Makes every allocator release its free pages. Returns 0, or ENOTSUP if none is known. */
int allocator_purge(void);
