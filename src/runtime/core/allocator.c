#include "runtime/core/allocator.h"

#include "runtime/core/dynamic.h"
#include "runtime/core/real_functions.h"

#include <malloc.h>

static void purge_jemalloc(void *function)
{
	int (*mallctl)(const char *, void *, size_t *, void *, size_t) = function;
	mallctl("thread.tcache.flush", NULL, NULL, NULL, 0);
	/* 4096 is MALLCTL_ARENAS_ALL. */
	mallctl("arena.4096.purge", NULL, NULL, NULL, 0);
}

static void purge_tcmalloc(void *function)
{
	((void (*)(void))function)();
}

static void purge_mimalloc(void *function)
{
	((void (*)(bool))function)(true);
}

static const struct {
	const char *name, *function;
	void (*purge)(void *function);
} allocators[] = {
	{ "jemalloc", "mallctl", purge_jemalloc },
	{ "tcmalloc", "MallocExtension_ReleaseFreeMemory", purge_tcmalloc },
	{ "mimalloc", "mi_collect", purge_mimalloc },
};

static struct {
	size_t identified; /* An index into allocators, if there is a purge_function. */
	void *purge_function;
	uintptr_t locals_offset; /* From a thread's pointer. It wraps if they lie below that. */
	size_t locals_bytes;
} allocator;

bool allocator_is_glibc(void)
{
	return !code_ranges.allocator.end;
}

/* Returns the function with this name if the allocator's library has it, and otherwise NULL. */
static void *allocator_find(const char *name)
{
	void *found = allocator_is_glibc() ? NULL : real_function_find(name);
	return range_holds(code_ranges.allocator, (uintptr_t)found) ? found : NULL;
}

/* A library that is loaded with the program has its variables at the same offset in each thread. */
static int find_locals(struct dl_phdr_info *file, size_t file_bytes, void *data)
{
	(void)file_bytes, (void)data;
	if (!range_holds(code_ranges.allocator, (uintptr_t)file->dlpi_phdr) || !file->dlpi_tls_data)
		return 0;
	allocator.locals_offset =
		(uintptr_t)file->dlpi_tls_data - (uintptr_t)__builtin_thread_pointer();
	allocator.locals_bytes = dynamic_tls_segment(file)->p_memsz;
	return 1;
}

void allocator_identify(void)
{
	if (!allocator_is_glibc())
		dynamic_each_file(find_locals, NULL);
	for (size_t i = 0; i < COUNT_OF(allocators) && !allocator.purge_function; i++) {
		allocator.identified = i;
		allocator.purge_function = allocator_find(allocators[i].function);
	}
}

const char *allocator_name(void)
{
	if (allocator_is_glibc())
		return "glibc";
	return allocator.purge_function ? allocators[allocator.identified].name : "other";
}

address_range allocator_thread_locals(uintptr_t thread_pointer)
{
	uintptr_t start = thread_pointer + allocator.locals_offset;
	return (address_range){ start, start + allocator.locals_bytes };
}

int allocator_purge(void)
{
	if (allocator_is_glibc())
		malloc_trim(0);
	else if (allocator.purge_function)
		allocators[allocator.identified].purge(allocator.purge_function);
	else
		return ENOTSUP;
	return 0;
}
