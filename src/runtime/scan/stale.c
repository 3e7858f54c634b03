#include "runtime/scan/stale.h"

#include "runtime/core/real_functions.h"

#include <malloc.h>

REAL_DECLARE(malloc_usable_size);

/* Reading all of a large block would cost a page fault for each page that was never touched. */
enum {
	CLEARED_BYTES = 64 * 1024,
	CLEARED_STACK_BYTES = 4096
};

size_t stale_usable_bytes(void *block)
{
	/*
	 * Not REAL(), whose first call allocates. An allocator that lacks the function finds
	 * libc's.
	 */
	__typeof__(malloc_usable_size) *usable = LOAD(real_malloc_usable_size.address);
	bool is_known =
		!code_ranges.allocator.end || range_holds(code_ranges.allocator, (uintptr_t)usable);
	return block && usable && is_known ? usable(block) : 0;
}

void *stale_clear(void *block)
{
	return stale_clear_bytes(block, stale_usable_bytes(block));
}

void *stale_clear_bytes(void *block, size_t size_bytes)
{
	uintptr_t *words = block;
	size_t end = smaller(size_bytes, CLEARED_BYTES) / sizeof(*words);
	/* Only writing would make a page resident. */
	for (size_t i = 0; i < end; i++)
		if (words[i] - 1 < ADDRESS_MASK)
			words[i] = 0;
	return block;
}

void stale_clear_stack(void)
{
	volatile uintptr_t words[CLEARED_STACK_BYTES / sizeof(uintptr_t)];
	for (size_t i = 0; i < COUNT_OF(words); i++)
		words[i] = 0;
}
