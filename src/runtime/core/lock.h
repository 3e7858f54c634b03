/*
 * The runtime's locks. They live in a page that the kernel wipes in the child of any fork, so a
 * child never inherits a held lock.
 */
#pragma once

#include "runtime/core/runtime.h"

/* The lock order: a thread that holds one of these may take only those that come after it. */
typedef enum {
	LOCK_REQUESTS,
	LOCK_RECORDER,
	LOCK_EVENTS,
	LOCK_POOLS, /* Only ever tried, so that its holder need not block signals. */
	LOCK_POOL_BACKLOG,
	LOCK_REGIONS,
	LOCK_MODULES,
	LOCK_SAMPLES,
	LOCK_LABELS,
	LOCK_THREADS,
	LOCK_SLABS,
	LOCK_RSS_SAMPLES,
	LOCK_ACTIONS,
	LOCK_DESCRIPTORS,
	LOCK_COUNT,
} lock_name;

/* Moves the locks to their own page. Call it once, before any lock is taken. */
void locks_start(void);

/*
 * Returns true the first time that it is called in the child of a fork. Pass is_sure if this is
 * known to be a new child, for the sake of kernels that cannot wipe the page.
 */
bool locks_notice_fork(bool is_sure);

/*
 * Returns false if taking the lock would break the lock order. A hook that is called from the
 * handler of a fault can find its thread holding any lock.
 */
bool lock_may_take(lock_name name);

typedef struct {
	lock_name name;
	bool has_blocked;
	uint64_t signal_mask;
} held_lock;

/*
 * Takes a lock, and blocks the thread's asynchronous signals until its last lock is released.
 * A garbage collector stops its threads in a handler, and
 * one that was stopped with a lock would hold up the others, and so the collector.
 */
held_lock lock_take(lock_name name);

/* Likewise, but gives up after about a tenth of a second. Returns whether it has the lock. */
bool lock_take_soon(lock_name name, held_lock *held);

/* Takes a lock only if it is free, and returns whether it did. It blocks no signal. */
bool lock_try(lock_name name);

void lock_release(const held_lock *held);

/* Takes a lock, and holds it to the end of the scope. */
#define LOCKED(name)                                                                               \
	__attribute__((cleanup(lock_release), unused)) const held_lock held_##name = lock_take(name)

/* Sleep while *word is expected, for at most a second, or for at most this long. */
void futex_wait(_Atomic uint32_t *word, uint32_t expected);
void futex_wait_for(_Atomic uint32_t *word, uint32_t expected, uint64_t nanoseconds);

/* Wake one thread that sleeps on word, or all of them. */
void futex_wake(_Atomic uint32_t *word);
void futex_wake_all(_Atomic uint32_t *word);
