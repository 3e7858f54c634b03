#include "runtime/track/pools.h"

#include "runtime/core/allocator.h"
#include "runtime/core/lock.h"
#include "runtime/core/range_map.h"
#include "runtime/core/real_functions.h"
#include "runtime/track/recorder.h"

#include <malloc.h>

REAL_DECLARE(malloc_usable_size);

enum {
	PAGE_BITS = 12,
	MARK_COUNT = 1 << 18,
	FEW_PAGES = 16
};

static struct {
	/* Each pool has a map of its own, as one may be carved from a block of another. */
	struct {
		uint32_t label;
		range_map blocks;
	} all[POOL_LIMIT];
	_Atomic size_t count;
	/* The pages that pools have ever been on, by hash, so that most frees need no lock. */
	_Atomic uint64_t marks[MARK_COUNT / 64];
} pools;

static _Atomic uint64_t *mark_word(uintptr_t page)
{
	return &pools.marks[page % MARK_COUNT / 64];
}

static bool may_hold_pools(uintptr_t start, uint64_t size_bytes)
{
	if (size_bytes > FEW_PAGES << PAGE_BITS)
		return true;
	for (uintptr_t page = start >> PAGE_BITS; page <= (start + size_bytes) >> PAGE_BITS; page++)
		if (LOAD(*mark_word(page)) >> page % 64 & 1)
			return true;
	return false;
}

static range_map *blocks_of(uint32_t label)
{
	size_t index = 0;
	while (index < pools.count && pools.all[index].label != label)
		index++;
	if (index == POOL_LIMIT)
		return &pools.all[POOL_LIMIT - 1].blocks;
	pools.all[index].label = label;
	pools.count = larger(pools.count, index + 1);
	return &pools.all[index].blocks;
}

void pools_add(uint32_t label, const live_block *block)
{
	uintptr_t start = block->address, end = start + block->size_bytes;
	if (!LOAD(recorder.has_pools))
		recorder_watch_pools();
	uintptr_t page = start >> PAGE_BITS;
	if (!(LOAD(*mark_word(page)) >> page % 64 & 1))
		*mark_word(page) |= UINT64_C(1) << page % 64;

	LOCKED(LOCK_POOLS);
	/* A pool that was reset hands the same bytes out again, in blocks of other sizes. */
	range_map *blocks = blocks_of(label);
	const range_entry *first = range_map_after(blocks, start),
			  *last = range_map_after(blocks, end - 1);
	if (first && first->start < end)
		range_map_remove(blocks, first->start, last && last->start < end ? last->end : end);
	range_map_set(blocks, start, end, block->bucket);
}

uint32_t pools_remove(uint32_t label, uintptr_t address)
{
	LOCKED(LOCK_POOLS);
	range_map *blocks = blocks_of(label);
	const range_entry *found = range_map_after(blocks, address);
	if (!found || found->start != address)
		return 0;
	uint32_t bucket = found->value;
	range_map_remove(blocks, found->start, found->end);
	return bucket;
}

void pools_forget_range(uintptr_t start, uint64_t size_bytes)
{
	if (!LOAD(pools.count) || !may_hold_pools(start, size_bytes) || !lock_may_take(LOCK_POOLS))
		return;
	LOCKED(LOCK_POOLS);
	for (size_t i = 0; i < pools.count; i++)
		range_map_remove(&pools.all[i].blocks, start, start + size_bytes);
}

/* glibc's function must not be given another allocator's block. */
static bool knows_sizes(void)
{
	return allocator_is_glibc() ||
	       range_holds(code_ranges.allocator, (uintptr_t)REAL(malloc_usable_size));
}

void pools_forget_unrecorded(void *block)
{
	if (LOAD(pools.count) && block && !is_early_block(block) && knows_sizes())
		pools_forget_range((uintptr_t)block, REAL(malloc_usable_size)(block));
}

void pools_walk(block_visitor *visit, void *data)
{
	LOCKED(LOCK_POOLS);
	for (size_t i = 0; i < pools.count; i++)
		for (const range_entry *at = range_map_after(&pools.all[i].blocks, 0); at;
		     at = LOAD(at->next[0]))
			visit(&(live_block){ at->start, at->end - at->start, at->value }, 1, data);
}

void pools_abandon(void)
{
	LOCKED(LOCK_POOLS);
	pools.count = 0;
}
