/*
 * An arena on the C heap, in place of the runtime's own. ASan then knows where each record ends,
 * and a test can make memory run out.
 */
#include "capture/sys/arena.h"
#include "runtime_unit.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

_Atomic long arena_takes_left = LONG_MAX;

/* The runtime never frees what it takes. */
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
	return "detect_leaks=0";
}

void *arena_take(size_t size_bytes)
{
	void *taken;
	/* This is relaxed, so that it orders nothing which TSan should find unordered. */
	if (atomic_fetch_sub_explicit(&arena_takes_left, 1, memory_order_relaxed) <= 0 ||
	    posix_memalign(&taken, size_bytes >= page_size() ? page_size() : 64, size_bytes) != 0)
		return NULL;
	return memset(taken, 0, size_bytes);
}

void arena_release(void *start, size_t size_bytes)
{
	uintptr_t first = page_ceiling((uintptr_t)start);
	uintptr_t end = page_floor((uintptr_t)start + size_bytes);
	if (first < end)
		memset((void *)first, 0, end - first);
}

void *arena_take_lasting(size_t size_bytes)
{
	return arena_take(size_bytes);
}
