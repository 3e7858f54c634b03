#include "runtime/track/pools.h"

#include "capture/sys/arena.h"
#include "runtime/core/allocator.h"
#include "runtime/core/lock.h"
#include "runtime/core/range_map.h"
#include "runtime/core/real_functions.h"
#include "runtime/core/table.h"
#include "runtime/core/this_thread.h"
#include "runtime/track/recorder.h"

#include <malloc.h>

REAL_DECLARE(malloc_usable_size);

enum {
	PAGE_BITS = 12,
	MARK_COUNT = 1 << 18,
	FEW_PAGES = 16,
	BRIEF_TRIES = 200,
	WALK_TRIES = 10000,
};

typedef struct pool_change pool_change;
struct pool_change {
	enum {
		CHANGE_ADD,
		CHANGE_REMOVE,
		CHANGE_FORGET_RANGE
	} type;
	uint32_t label;
	live_block block;
	pool_change *next;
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
	/*
	 * No thread waits for LOCK_POOLS, whose holder a garbage collector may have stopped. It
	 * leaves its change here, newest first, for the next holder. See LOCK_POOL_BACKLOG.
	 */
	pool_change *_Atomic backlog, *_Atomic spare;
	atomic_bool is_walk_due; /* Threads then leave the lock to the dump. */
} pools;
TABLE_ROOT(pools);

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

/* Returns the bucket of a block that was removed, or 0. */
static uint32_t apply(const pool_change *change)
{
	uintptr_t start = change->block.address, end = start + change->block.size_bytes;
	if (change->type == CHANGE_REMOVE)
		return range_map_take(blocks_of(change->label), start);
	/* A pool that was reset hands the same bytes out again, in blocks of other sizes. */
	if (change->type == CHANGE_ADD)
		range_map_replace(blocks_of(change->label), start, end, change->block.bucket);
	for (size_t i = 0; change->type == CHANGE_FORGET_RANGE && i < pools.count; i++)
		range_map_remove(&pools.all[i].blocks, start, end);
	return 0;
}

static void push(pool_change *_Atomic *list, pool_change *change)
{
	change->next = LOAD(*list);
	STORE(*list, change);
}

static void apply_backlog(void)
{
	if (LIKELY(!LOAD(pools.backlog)) || !lock_may_take(LOCK_POOL_BACKLOG))
		return;
	LOCKED(LOCK_POOL_BACKLOG);
	pool_change *_Atomic oldest = NULL;
	for (pool_change *at = atomic_exchange(&pools.backlog, NULL), *next; at; at = next) {
		next = at->next;
		push(&oldest, at);
	}
	for (pool_change *at = oldest, *next; at; at = next) {
		next = at->next;
		apply(at);
		push(&pools.spare, at);
	}
}

static void add_to_backlog(const pool_change *change)
{
	LOCKED(LOCK_POOL_BACKLOG);
	pool_change *kept = LOAD(pools.spare);
	if (kept)
		STORE(pools.spare, kept->next);
	else if (!(kept = arena_take(sizeof(*kept))))
		return;
	*kept = *change;
	push(&pools.backlog, kept);
}

static void unlock(void)
{
	lock_release(&(held_lock){ .name = LOCK_POOLS });
}

static uint32_t make_change(const pool_change *change)
{
	if (!lock_may_take(LOCK_POOL_BACKLOG))
		return 0;
	for (int i = 0; i < BRIEF_TRIES && !LOAD(pools.is_walk_due); i++) {
		if (!lock_try(LOCK_POOLS))
			continue;
		apply_backlog();
		uint32_t bucket = apply(change);
		unlock();
		return bucket;
	}
	add_to_backlog(change);
	return 0;
}

/* Gives up after a second or so. A map can be read in the middle of a change that has stopped. */
static bool lock_for_walk(void)
{
	pools.is_walk_due = true;
	bool has_lock = lock_try(LOCK_POOLS);
	for (int i = 0; i < WALK_TRIES && !has_lock; i++) {
		system_sleep(MILLISECOND / 20);
		has_lock = lock_try(LOCK_POOLS);
	}
	pools.is_walk_due = false;
	return has_lock;
}

void pools_add(uint32_t label, const live_block *block)
{
	if (!LOAD(recorder.has_pools))
		recorder_watch_pools();
	uintptr_t page = block->address >> PAGE_BITS;
	if (!(LOAD(*mark_word(page)) >> page % 64 & 1))
		*mark_word(page) |= UINT64_C(1) << page % 64;
	make_change(&(pool_change){ CHANGE_ADD, label, *block, NULL });
}

uint32_t pools_remove(uint32_t label, uintptr_t address)
{
	return make_change(&(pool_change){ CHANGE_REMOVE, label, { .address = address }, NULL });
}

void pools_forget_range(uintptr_t start, uint64_t size_bytes)
{
	if (LOAD(pools.count) && may_hold_pools(start, size_bytes))
		make_change(
			&(pool_change){ CHANGE_FORGET_RANGE, 0, { start, size_bytes, 0 }, NULL });
}

/* glibc's function must not be given another allocator's block. */
static bool knows_sizes(void)
{
	return !this_thread.built_in &&
	       (allocator_is_glibc() ||
		range_holds(code_ranges.allocator, (uintptr_t)REAL(malloc_usable_size)));
}

void pools_forget_unrecorded(void *block)
{
	if (LOAD(pools.count) && block && !is_early_block(block) && knows_sizes())
		pools_forget_range((uintptr_t)block, REAL(malloc_usable_size)(block));
}

void pools_walk(block_visitor *visit, void *data)
{
	bool has_lock = lock_for_walk();
	if (has_lock)
		apply_backlog();
	for (size_t i = 0; i < pools.count; i++)
		for (const range_entry *at = range_map_after(&pools.all[i].blocks, 0); at;
		     at = LOAD(at->next[0]))
			visit(&(live_block){ at->start, at->end - at->start, at->value }, 1, data);
	if (has_lock)
		unlock();
}

void pools_run_locked(void (*work)(void))
{
	while (!lock_for_walk())
		continue;
	work();
	unlock();
}

void pools_after_fork(void)
{
	pools.is_walk_due = false;
}
