#include "runtime/pools.h"

#include "runtime/api.h"
#include "runtime/labels.h"
#include "runtime/lock.h"
#include "runtime/next.h"
#include "runtime/range_map.h"
#include "runtime/recorder.h"

#include <malloc.h>

NEXT_DECLARE(malloc_usable_size);

/* Each has a map of its own, as one pool may be carved from a block of another. */
static struct {
	uint32_t label;
	range_map blocks;
} pools[POOL_LIMIT];
static _Atomic size_t pool_count;

/* The pages that pools have ever been on, by hash, so that most frees need not take the lock. */
enum {
	PAGE_BITS = 12,
	MARK_COUNT = 1 << 18,
	FEW_PAGES = 16
};
static _Atomic uint64_t marks[MARK_COUNT / 64];

static _Atomic uint64_t *mark_word(uintptr_t page)
{
	return &marks[page % MARK_COUNT / 64];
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
	while (index < pool_count && pools[index].label != label)
		index++;
	if (index == POOL_LIMIT)
		return &pools[POOL_LIMIT - 1].blocks;
	pools[index].label = label;
	pool_count = larger(pool_count, index + 1);
	return &pools[index].blocks;
}

void dmprof_pool_alloc(const char *pool, void *address, size_t size)
{
	API_ENTERED(state);
	uintptr_t start = (uintptr_t)address, end = start + size;
	if (!state || !start || end <= start || recorder_is_paused() || !process_is_watched())
		return;
	uint32_t label = label_of(pool);
	uint32_t bucket =
		thread_site(state, &CALLER(), (site_tag){ .pool = label, .type = SITE_POOL });
	if (!bucket)
		return;
	site_count_add(state->counts, bucket, size);
	if (!LOAD(recorder.has_pools))
		recorder_watch_pools();
	uintptr_t page = start >> PAGE_BITS;
	if (!(LOAD(*mark_word(page)) >> page % 64 & 1))
		*mark_word(page) |= UINT64_C(1) << page % 64;

	LOCKED(LOCK_POOLS);
	/* A pool that was reset as a whole hands the same bytes out again, in blocks of other
	 * sizes. */
	range_map *blocks = blocks_of(label);
	const range *first = range_map_after(blocks, start),
		    *last = range_map_after(blocks, end - 1);
	if (first && first->start < end)
		range_map_remove(blocks, first->start, last && last->start < end ? last->end : end);
	range_map_set(blocks, start, end, bucket);
}

void dmprof_pool_free(const char *pool, void *address)
{
	API_ENTERED(state);
	if (!state || !pool_count)
		return;
	uint32_t label = label_of(pool);
	LOCKED(LOCK_POOLS);
	range_map *blocks = blocks_of(label);
	const range *found = range_map_after(blocks, (uintptr_t)address);
	if (found && found->start == (uintptr_t)address)
		range_map_remove(blocks, found->start, found->end);
}

void pools_forget_range(uintptr_t start, uint64_t size_bytes)
{
	if (!LOAD(pool_count) || !may_hold_pools(start, size_bytes) || !lock_may_take(LOCK_POOLS))
		return;
	LOCKED(LOCK_POOLS);
	for (size_t i = 0; i < pool_count; i++)
		range_map_remove(&pools[i].blocks, start, start + size_bytes);
}

/* glibc's function must not be given another allocator's block. */
static bool knows_sizes(void)
{
	return allocator_is_glibc() ||
	       range_holds(code.allocator, (uintptr_t)NEXT(malloc_usable_size));
}

void pools_forget_unrecorded(void *block)
{
	if (LOAD(pool_count) && block && !next_is_early_block(block) && knows_sizes())
		pools_forget_range((uintptr_t)block, NEXT(malloc_usable_size)(block));
}

void pools_walk(block_visitor *visit, void *data)
{
	LOCKED(LOCK_POOLS);
	for (size_t i = 0; i < pool_count; i++)
		for (const range *at = range_map_after(&pools[i].blocks, 0); at;
		     at = LOAD(at->next[0]))
			visit(&(live_block){ at->start, at->end - at->start, at->value }, 1, data);
}
