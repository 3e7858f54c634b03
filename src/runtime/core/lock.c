#include "runtime/core/lock.h"

#include "capture/sys/arena.h"
#include "runtime/core/signals.h"
#include "runtime/core/this_thread.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

enum {
	UNLOCKED,
	HELD,
	AWAITED
};

typedef struct {
	struct {
		_Alignas(64) _Atomic uint32_t word;
	} locks[LOCK_COUNT];
	atomic_bool has_noticed_fork;
} lock_page;

/* Until locks_start(), the locks are in ordinary memory. */
static lock_page before_start = { .has_noticed_fork = true };
static lock_page *page = &before_start;

void locks_start(void)
{
	lock_page *wiped = arena_take_lasting(page_size());
	if (!wiped)
		return;
	SYSTEM_CALL(SYS_madvise, wiped, page_size(), MADV_WIPEONFORK);
	wiped->has_noticed_fork = true;
	page = wiped;
}

bool locks_notice_fork(bool is_sure)
{
	if (is_sure)
		memset(page, 0, sizeof(*page));
	return !LOAD(page->has_noticed_fork) && !atomic_exchange(&page->has_noticed_fork, true);
}

void futex_wait_for(_Atomic uint32_t *word, uint32_t expected, uint64_t nanoseconds)
{
	struct timespec limit = { (time_t)(nanoseconds / SECOND), (long)(nanoseconds % SECOND) };
	SYSTEM_CALL(SYS_futex, word, FUTEX_WAIT_PRIVATE, expected, &limit);
}

void futex_wait(_Atomic uint32_t *word, uint32_t expected)
{
	futex_wait_for(word, expected, SECOND);
}

void futex_wake(_Atomic uint32_t *word)
{
	SYSTEM_CALL(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1);
}

void futex_wake_all(_Atomic uint32_t *word)
{
	SYSTEM_CALL(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT32_MAX);
}

bool lock_may_take(lock_name name)
{
	return !(this_thread.locks_held >> name);
}

static held_lock begin_holding(lock_name name)
{
	held_lock held = { .name = name };
	held.has_blocked = !(this_thread.locks_held & ~(1U << LOCK_POOLS)) &&
			   !this_thread.is_helper && signals_defer(&held.signal_mask);
	this_thread.locks_held |= 1 << name;
	atomic_signal_fence(memory_order_seq_cst);
	return held;
}

static void end_holding(const held_lock *held)
{
	this_thread.locks_held &= ~(1 << held->name);
	atomic_signal_fence(memory_order_seq_cst);
	if (UNLIKELY(this_thread.must_freeze) && !this_thread.locks_held)
		freeze_if_due();
	if (held->has_blocked)
		signals_set_mask(held->signal_mask);
}

held_lock lock_take(lock_name name)
{
	held_lock held = begin_holding(name);
	_Atomic uint32_t *word = &page->locks[name].word;
	uint32_t expected = UNLOCKED;
	if (!atomic_compare_exchange_strong(word, &expected, HELD))
		while (atomic_exchange(word, AWAITED) != UNLOCKED)
			futex_wait(word, AWAITED);
	return held;
}

__attribute__((cold)) bool lock_take_soon(lock_name name, held_lock *held)
{
	enum {
		WAIT_LIMIT = 20
	};
	*held = begin_holding(name);
	_Atomic uint32_t *word = &page->locks[name].word;
	for (int waits = 0; atomic_exchange(word, AWAITED) != UNLOCKED; waits++) {
		if (waits == WAIT_LIMIT) {
			end_holding(held);
			return false;
		}
		futex_wait_for(word, AWAITED, (uint64_t)5 * MILLISECOND);
	}
	return true;
}

bool lock_try(lock_name name)
{
	uint32_t expected = UNLOCKED;
	if (!atomic_compare_exchange_strong(&page->locks[name].word, &expected, HELD))
		return false;
	this_thread.locks_held |= 1 << name;
	return true;
}

void lock_release(const held_lock *held)
{
	_Atomic uint32_t *word = &page->locks[held->name].word;
	if (atomic_exchange(word, UNLOCKED) == AWAITED)
		futex_wake(word);
	end_holding(held);
}
