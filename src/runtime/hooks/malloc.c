/*
 * The malloc family. The four busy functions jump through a table, so that a mode pays only for
 * what it needs: a paused malloc costs one instruction, and one that is not sampled five.
 */
#include "runtime/core/free_filter.h"
#include "runtime/core/real_functions.h"
#include "runtime/hooks/hooks.h"
#include "runtime/lifecycle/forking.h"
#include "runtime/scan/stale.h"
#include "runtime/track/blocks.h"
#include "runtime/unwind/modules.h"

#include <dlfcn.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

REAL_DECLARE(aligned_alloc);
REAL_DECLARE(memalign);
REAL_DECLARE(posix_memalign);
REAL_DECLARE(pvalloc);
REAL_DECLARE(valloc);

static void *malloc_first(size_t size_bytes);
static void *calloc_first(size_t count, size_t size_bytes);
static void *realloc_first(void *block, size_t size_bytes);
static void free_sparse(void *block);

static struct {
	void *(*malloc)(size_t);
	void *(*calloc)(size_t, size_t);
	void *(*realloc)(void *, size_t);
	void (*free)(void *);
} selected = { malloc_first, calloc_first, realloc_first, free_sparse };

static void *malloc_first(size_t size_bytes)
{
	return runtime_prepare() ? selected.malloc(size_bytes) : real_functions.malloc(size_bytes);
}

static void *calloc_first(size_t count, size_t size_bytes)
{
	return runtime_prepare() ? selected.calloc(count, size_bytes)
				 : real_functions.calloc(count, size_bytes);
}

static void *realloc_first(void *block, size_t size_bytes)
{
	return runtime_prepare() ? selected.realloc(block, size_bytes)
				 : real_functions.realloc(block, size_bytes);
}

static void *malloc_exact(size_t size_bytes)
{
	void *block = real_functions.malloc(size_bytes);
	if (LIKELY(block))
		block_record_exactly(block, size_bytes, &CALLER());
	return block;
}

static void *calloc_exact(size_t count, size_t size_bytes)
{
	void *block = CLEARING(real_functions.calloc(count, size_bytes), count * size_bytes);
	return block_record(block, count * size_bytes, &CALLER());
}

static NEVER_INLINE void *malloc_due(size_t size_bytes)
{
	void *block = real_functions.malloc(size_bytes);
	block_record_sample(block, size_bytes, &CALLER());
	return block;
}

static void *malloc_sampled(size_t size_bytes)
{
	return sample_is_due(size_bytes) ? malloc_due(size_bytes)
					 : real_functions.malloc(size_bytes);
}

static NEVER_INLINE void *calloc_due(size_t count, size_t size_bytes)
{
	void *block = CLEARING(real_functions.calloc(count, size_bytes), count * size_bytes);
	block_record_sample(block, count * size_bytes, &CALLER());
	return block;
}

static void *calloc_sampled(size_t count, size_t size_bytes)
{
	return sample_is_due(count * size_bytes) ? calloc_due(count, size_bytes)
						 : real_functions.calloc(count, size_bytes);
}

static ALWAYS_INLINE void forget_and_free(void *block, uintptr_t caller_pc)
{
	if (UNLIKELY(range_holds(code_ranges.loader, caller_pc)))
		modules_note_free(block);
	if (UNLIKELY(!block_forget(block)) && is_early_block(block))
		return;
	real_functions.free(block);
}

/* Under a limit, these two serve every mode, since the others do not see a failure. */
static void *malloc_limited(size_t size_bytes)
{
	void *block = GIVING_WAY(real_functions.malloc(size_bytes), NULL, size_bytes);
	return block_record(block, size_bytes, &CALLER());
}

static void *calloc_limited(size_t count, size_t size_bytes)
{
	void *block = GIVING_WAY(real_functions.calloc(count, size_bytes), NULL,
				 product_or_max(count, size_bytes));
	return block_record(block, count * size_bytes, &CALLER());
}

static NEVER_INLINE void free_dense(void *block)
{
	forget_and_free(block, CALLER_PC());
}

static void free_and_visit(void *block)
{
	forget_and_free(block, CALLER_PC());
	forking_visit(CALLER_PC());
}

static void free_sparse(void *block)
{
	if (UNLIKELY(free_filter_may_hold((uintptr_t)block)))
		free_dense(block);
	else
		real_functions.free(block);
}

static void *copy_early_block(void *block, size_t size_bytes)
{
	void *copy = hooked_malloc(size_bytes);
	return copy ? memcpy(copy, block, smaller(size_bytes, early_block_bytes(block))) : NULL;
}

static NEVER_INLINE void *realloc_dense(void *block, size_t size_bytes)
{
	if (UNLIKELY(is_early_block(block)))
		return copy_early_block(block, size_bytes);
	live_block old = block_resize_begin(block, size_bytes);
	void *moved = real_functions.realloc(block, size_bytes);
	if (UNLIKELY(!moved) && size_bytes &&
	    memory_limit_give_way(size_bytes - smaller(size_bytes, old.size_bytes)))
		moved = real_functions.realloc(block, size_bytes);
	if (!moved && size_bytes) {
		block_resize_failed(&old);
	} else {
		block_resize_done(&old);
		block_record(moved, size_bytes, &CALLER());
	}
	if (UNLIKELY(this_thread.must_freeze) && !this_thread.locks_held)
		freeze_if_due();
	return moved;
}

static void *realloc_paused(void *block, size_t size_bytes)
{
	if (UNLIKELY(free_filter_may_hold((uintptr_t)block)))
		return realloc_dense(block, size_bytes);
	return real_functions.realloc(block, size_bytes);
}

static void *realloc_sampled(void *block, size_t size_bytes)
{
	if (UNLIKELY(free_filter_may_hold((uintptr_t)block) ||
		     size_bytes > this_thread.until_sample))
		return realloc_dense(block, size_bytes);
	this_thread.until_sample -= size_bytes;
	return real_functions.realloc(block, size_bytes);
}

/* These two serve a recording that will be scanned. */
static void *malloc_cleared(size_t size_bytes)
{
	void *block = GIVING_WAY(real_functions.malloc(size_bytes), NULL, size_bytes);
	return block_record(stale_clear(block), size_bytes, &CALLER());
}

static void *realloc_cleared(void *block, size_t size_bytes)
{
	return block ? realloc_dense(block, size_bytes) : malloc_cleared(size_bytes);
}

#define SELECT(name, function) __atomic_store_n(&selected.name, function, __ATOMIC_SEQ_CST)

void malloc_hooks_select(recording_mode mode)
{
	bool samples = mode == RECORDING_SAMPLED, is_off = mode == RECORDING_OFF;
	bool is_open = LOAD(process.phase) != PHASE_CLOSED;
	bool sees_all = (sampler.is_dense || recorder.has_pools) && is_open;
	SELECT(free, recorder.wants_visit ? free_and_visit : sees_all ? free_dense : free_sparse);
	bool clears = settings.finds_leaks && mode == RECORDING_EXACT;
	if ((recorder.is_limited || clears) && is_open) {
		SELECT(realloc, clears ? realloc_cleared : realloc_dense);
		SELECT(malloc, clears ? malloc_cleared : malloc_limited);
		SELECT(calloc, calloc_limited);
		return;
	}
	SELECT(realloc, sees_all ? realloc_dense : samples ? realloc_sampled : realloc_paused);
	SELECT(malloc, is_off ? real_functions.malloc : samples ? malloc_sampled : malloc_exact);
	SELECT(calloc, is_off ? real_functions.calloc : samples ? calloc_sampled : calloc_exact);
}

static atomic_bool was_reached;

static void *malloc_probed(size_t size_bytes)
{
	was_reached = true;
	return real_functions.malloc(size_bytes);
}

bool malloc_hooks_are_reached(void)
{
	/* By trying, as an executable may define malloc only to pass it on, or hold just a stub. */
	void *(*first_malloc)(size_t) = (void *(*)(size_t))dlsym(RTLD_DEFAULT, "malloc");
	if (range_holds(code_ranges.own, (uintptr_t)first_malloc))
		return true;
	void (*first_free)(void *) = (void (*)(void *))dlsym(RTLD_DEFAULT, "free");
	SELECT(malloc, malloc_probed);
	first_free(first_malloc(1));
	malloc_hooks_select(LOAD(recorder.mode));
	return was_reached;
}

void *hooked_malloc(size_t size_bytes)
{
	return selected.malloc(size_bytes);
}

void *hooked_realloc(void *block, size_t size_bytes)
{
	return selected.realloc(block, size_bytes);
}

void hooked_free(void *block)
{
	selected.free(block);
}

EXPORTED void *malloc(size_t size_bytes) __attribute__((alias("hooked_malloc")));
EXPORTED void *realloc(void *block, size_t size_bytes) __attribute__((alias("hooked_realloc")));
EXPORTED void free(void *block) __attribute__((alias("hooked_free")));

static NEVER_INLINE void *calloc_for_helper(size_t count, size_t size_bytes)
{
	this_thread.starts_helper = false;
	return early_block_for_helper(product_or_max(count, size_bytes))
		       ?: selected.calloc(count, size_bytes);
}

EXPORTED void *calloc(size_t count, size_t size_bytes)
{
	if (UNLIKELY(this_thread.starts_helper))
		return calloc_for_helper(count, size_bytes);
	return selected.calloc(count, size_bytes);
}

EXPORTED void *reallocarray(void *block, size_t count, size_t size_bytes)
{
	/* By name, as glibc does: the block may be from an allocator in the executable. */
	if (!__builtin_mul_overflow(count, size_bytes, &size_bytes))
		return realloc(block, size_bytes);
	errno = ENOMEM;
	return NULL;
}

EXPORTED int posix_memalign(void **block, size_t alignment, size_t size_bytes)
{
	runtime_prepare();
	int error =
		GIVING_WAY(REAL(posix_memalign)(block, alignment, size_bytes), ENOMEM, size_bytes);
	if (!error)
		block_record(*block, size_bytes, &CALLER());
	return error;
}

void *hooked_aligned(size_t alignment, size_t size_bytes)
{
	void *block;
	runtime_prepare();
	alignment = larger(alignment, sizeof(void *));
	if (GIVING_WAY(REAL(posix_memalign)(&block, alignment, size_bytes), ENOMEM, size_bytes))
		return NULL;
	return block_record(block, size_bytes, &CALLER());
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size_bytes)
{
	runtime_prepare();
	void *block = GIVING_WAY(REAL(aligned_alloc)(alignment, size_bytes), NULL, size_bytes);
	return block_record(block, size_bytes, &CALLER());
}

EXPORTED void *memalign(size_t alignment, size_t size_bytes)
{
	runtime_prepare();
	void *block = GIVING_WAY(REAL(memalign)(alignment, size_bytes), NULL, size_bytes);
	return block_record(block, size_bytes, &CALLER());
}

EXPORTED void *valloc(size_t size_bytes)
{
	runtime_prepare();
	void *block = GIVING_WAY(REAL(valloc)(size_bytes), NULL, size_bytes);
	return block_record(block, size_bytes, &CALLER());
}

EXPORTED void *pvalloc(size_t size_bytes)
{
	runtime_prepare();
	void *block = GIVING_WAY(REAL(pvalloc)(size_bytes), NULL, size_bytes);
	return block_record(block, page_ceiling(size_bytes), &CALLER());
}
