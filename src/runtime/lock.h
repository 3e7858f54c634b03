/* The runtime's locks. They live in a page that the kernel wipes in the child of any fork. */
#pragma once

#include "runtime/runtime.h"

/* A thread that holds one takes only later ones. */
typedef enum {
	LOCK_REQUESTS,
	LOCK_STEERING,
	LOCK_EVENTS,
	LOCK_POOLS,
	LOCK_REGIONS,
	LOCK_MODULES,
	LOCK_SAMPLES,
	LOCK_LABELS,
	LOCK_THREADS,
	LOCK_SLABS,
	LOCK_READINGS,
	LOCK_DESCRIPTORS,
	LOCK_COUNT,
} lock_name;

void locks_start(void);

/* True once in the child of a fork. sure says that this is one, for kernels that wipe nothing. */
bool locks_notice_fork(bool sure);

/* False if this thread holds this lock, or a later one: in the handler of a fault, for one. */
bool lock_may_take(lock_name name);

typedef struct {
	lock_name name;
	bool has_blocked;
	uint64_t signal_mask;
} held_lock;

/*
 * Signals wait while a thread holds a lock. A garbage collector stops its threads in a handler, and
 * one that was stopped with a lock would hold up the others, and so the collector.
 */
held_lock lock_take(lock_name name);
void lock_release(const held_lock *held);

/* Holds a lock to the end of the scope. */
#define LOCKED(name)                                                                               \
	__attribute__((cleanup(lock_release), unused)) const held_lock held_##name = lock_take(name)

/* Sleeps while *word is expected, for at most a second. */
void futex_wait(_Atomic uint32_t *word, uint32_t expected);
void futex_wake(_Atomic uint32_t *word);
