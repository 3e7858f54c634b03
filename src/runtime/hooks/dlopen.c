/*
 * A library that is opened with RTLD_DEEPBIND finds libc's functions before the hooks, and so does
 * a program that opens libc by name, as ctypes does. A block that they freed would seem to be lost.
 * So before such a dlopen, libc's own symbols are made to lead to the hooks.
 */
#include "runtime/core/dynamic.h"
#include "runtime/core/loader_lock.h"
#include "runtime/core/process.h"
#include "runtime/core/real_functions.h"
#include "runtime/core/this_thread.h"
#include "runtime/rebind/rebind.h"

#include <dlfcn.h>
#include <string.h>

REAL_DECLARE(dlopen);

static bool choose_hook(const char *name, uintptr_t *address)
{
	static const char names[][16] = { "aligned_alloc", "calloc",         "free",    "malloc",
					  "memalign",      "mmap",           "mmap64",  "mremap",
					  "munmap",        "posix_memalign", "pvalloc", "realloc",
					  "valloc" };
	size_t i = 0;
	while (i < COUNT_OF(names) && strcmp(name, names[i]) != 0)
		i++;
	/* Another library's wrapper between the hook and libc would be led back to the hook. */
	if (i == COUNT_OF(names) || (uintptr_t)real_function_find(name) != *address)
		return false;
	const struct link_map *own = dynamic_file_at((void *)choose_hook);
	dynamic_tables hooks = dynamic_read(own->l_addr, own->l_ld);
	*address = own->l_addr + dynamic_find(&hooks, name)->st_value;
	return true;
}

static void rebind_libc(void *data)
{
	(void)data;
	static bool is_done; /* The loader's lock guards it. */
	if (is_done)
		return;
	is_done = true;
	/* Afterwards, looking for the real functions would find the hooks. */
	real_functions_fill_all();
	rebind_library(code_ranges.libc, choose_hook, REBIND_ALL_CALLS);
}

static NEVER_INLINE void prepare(const char *path, int flags)
{
	/* An injected library has done this already. Another allocator's blocks are not libc's. */
	if (!process_is_watched() || process.is_injected || code_ranges.allocator.end ||
	    !(flags & RTLD_DEEPBIND || (path && strstr(path, "libc.so"))))
		return;
	BUSY();
	loader_lock_run(rebind_libc, NULL);
}

EXPORTED void *dlopen(const char *path, int flags)
{
	prepare(path, flags);
	/* A tail call, since the loader takes its search path from the caller's library. */
	return REAL(dlopen)(path, flags);
}
