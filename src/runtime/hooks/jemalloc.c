/*
 * jemalloc's own entry points. Programs test for these to learn whether they have jemalloc, so
 * without it they are withdrawn at start-up. A caller that needs them regardless, or that comes
 * before then, gets the same effect through the standard functions, by name: the executable may
 * have its own.
 */
#include "runtime/core/real_functions.h"
#include "runtime/hooks/hooks.h"
#include "runtime/track/blocks.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

EXPORTED void *mallocx(size_t size_bytes, int flags);
EXPORTED void *rallocx(void *block, size_t size_bytes, int flags);
EXPORTED size_t xallocx(void *block, size_t size_bytes, size_t extra_bytes, int flags);
EXPORTED void dallocx(void *block, int flags);
EXPORTED void sdallocx(void *block, size_t size_bytes, int flags);

enum {
	FLAGS_ALIGNMENT_BITS = 0x3f,
	FLAG_ZERO = 0x40
};

REAL_DECLARE(mallocx);
REAL_DECLARE(rallocx);
REAL_DECLARE(xallocx);
REAL_DECLARE(dallocx);
REAL_DECLARE(sdallocx);

/* It looks the functions up only once, even if there are none. */
static void resolve(void)
{
	static atomic_bool is_resolved;
	if (LIKELY(LOAD(is_resolved)))
		return;
	runtime_prepare();
	if (REAL(mallocx)) {
		(void)REAL(rallocx);
		(void)REAL(xallocx);
		(void)REAL(dallocx);
		(void)REAL(sdallocx);
	}
	STORE(is_resolved, true);
}

/* Gives jemalloc's function, or NULL. */
#define EXTENDED(name) (resolve(), (__typeof__(&(name)))LOAD(real_##name.address))

static void *allocate_as_asked(size_t size_bytes, int flags)
{
	void *block;
	size_t alignment = larger((size_t)1 << (flags & FLAGS_ALIGNMENT_BITS), sizeof(void *));
	if (posix_memalign(&block, alignment, size_bytes) != 0)
		return NULL;
	return flags & FLAG_ZERO ? memset(block, 0, malloc_usable_size(block)) : block;
}

void *mallocx(size_t size_bytes, int flags)
{
	if (!EXTENDED(mallocx))
		return allocate_as_asked(size_bytes, flags);
	void *block = GIVING_WAY(EXTENDED(mallocx)(size_bytes, flags), NULL, size_bytes);
	return block_record(block, size_bytes, &CALLER());
}

void *rallocx(void *block, size_t size_bytes, int flags)
{
	if (!EXTENDED(rallocx)) {
		void *copy = allocate_as_asked(size_bytes, flags);
		if (copy) {
			memcpy(copy, block, smaller(size_bytes, malloc_usable_size(block)));
			free(block);
		}
		return copy;
	}
	live_block old = block_resize_begin(block, size_bytes);
	void *moved = GIVING_WAY(EXTENDED(rallocx)(block, size_bytes, flags), NULL, size_bytes);
	(moved ? block_resize_done : block_resize_failed)(&old);
	return block_record(moved, size_bytes, &CALLER());
}

size_t xallocx(void *block, size_t size_bytes, size_t extra_bytes, int flags)
{
	if (!EXTENDED(xallocx))
		return malloc_usable_size(block);
	live_block old = block_resize_begin(block, size_bytes);
	size_t real_bytes = EXTENDED(xallocx)(block, size_bytes, extra_bytes, flags);
	if (real_bytes < size_bytes) {
		block_resize_failed(&old);
		return real_bytes;
	}
	block_resize_done(&old);
	block_record(block, size_bytes + smaller(extra_bytes, real_bytes - size_bytes), &CALLER());
	return real_bytes;
}

void dallocx(void *block, int flags)
{
	block_forget(block);
	if (EXTENDED(dallocx))
		EXTENDED(dallocx)(block, flags);
	else
		free(block);
}

void sdallocx(void *block, size_t size_bytes, int flags)
{
	block_forget(block);
	if (EXTENDED(sdallocx))
		EXTENDED(sdallocx)(block, size_bytes, flags);
	else
		free(block);
}
