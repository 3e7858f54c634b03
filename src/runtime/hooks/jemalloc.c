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

typedef struct {
	__typeof__(mallocx) *mallocx;
	__typeof__(rallocx) *rallocx;
	__typeof__(xallocx) *xallocx;
	__typeof__(dallocx) *dallocx;
	__typeof__(sdallocx) *sdallocx;
} extended_functions;

static const extended_functions *extended(void)
{
	static extended_functions found;
	static atomic_bool is_resolved;
	if (UNLIKELY(!LOAD(is_resolved))) {
		runtime_prepare();
		if (real_function_find("mallocx"))
			found = (extended_functions){ real_function_find("mallocx"),
						      real_function_find("rallocx"),
						      real_function_find("xallocx"),
						      real_function_find("dallocx"),
						      real_function_find("sdallocx") };
		STORE(is_resolved, true);
	}
	return &found;
}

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
	if (!extended()->mallocx)
		return allocate_as_asked(size_bytes, flags);
	void *block = GIVING_WAY(extended()->mallocx(size_bytes, flags), NULL, size_bytes);
	return block_record(block, size_bytes, &CALLER());
}

void *rallocx(void *block, size_t size_bytes, int flags)
{
	if (!extended()->rallocx) {
		void *copy = allocate_as_asked(size_bytes, flags);
		if (copy) {
			memcpy(copy, block, smaller(size_bytes, malloc_usable_size(block)));
			free(block);
		}
		return copy;
	}
	live_block old = block_resize_begin(block, size_bytes);
	void *moved = GIVING_WAY(extended()->rallocx(block, size_bytes, flags), NULL, size_bytes);
	(moved ? block_resize_done : block_resize_failed)(&old);
	return block_record(moved, size_bytes, &CALLER());
}

size_t xallocx(void *block, size_t size_bytes, size_t extra_bytes, int flags)
{
	if (!extended()->xallocx)
		return malloc_usable_size(block);
	live_block old = block_resize_begin(block, size_bytes);
	size_t real_bytes = extended()->xallocx(block, size_bytes, extra_bytes, flags);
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
	if (extended()->dallocx)
		extended()->dallocx(block, flags);
	else
		free(block);
}

void sdallocx(void *block, size_t size_bytes, int flags)
{
	block_forget(block);
	if (extended()->sdallocx)
		extended()->sdallocx(block, size_bytes, flags);
	else
		free(block);
}
