/* Knows the four common allocators: their names, and how each gives free pages back. */
#include "runtime/next.h"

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

static size_t identified;
static void *purge_function;

bool allocator_is_glibc(void)
{
	return !code.allocator.end;
}

void *allocator_find(const char *name)
{
	void *found = allocator_is_glibc() ? NULL : next_find(name);
	return range_holds(code.allocator, (uintptr_t)found) ? found : NULL;
}

void allocator_identify(void)
{
	for (size_t i = 0; i < COUNT_OF(allocators) && !purge_function; i++) {
		identified = i;
		purge_function = allocator_find(allocators[i].function);
	}
}

const char *allocator_name(void)
{
	if (allocator_is_glibc())
		return "glibc";
	return purge_function ? allocators[identified].name : "other";
}

int allocator_purge(void)
{
	if (allocator_is_glibc())
		malloc_trim(0);
	else if (purge_function)
		allocators[identified].purge(purge_function);
	else
		return ENOTSUP;
	return 0;
}
