/*
 * What every file of the runtime uses.
 *
 * libdmprof.so lives inside someone else's process. Nothing on a hook's path or in a dump calls
 * malloc or stdio, changes errno or takes a lock of libc's. Nothing is locked across fork either:
 * shared structures are consistent after every single store, and a child starts with no lock held.
 */
#pragma once

#include "capture/sys/system.h"

#include <stdatomic.h>

#define EXPORTED __attribute__((visibility("default")))
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* A thread that LOADs a value also sees all that was written before that value's STORE. */
#define LOAD(variable) atomic_load_explicit(&(variable), memory_order_acquire)
#define STORE(variable, value) atomic_store_explicit(&(variable), value, memory_order_release)

/* Adds to a counter that only this thread writes, without the cost of an atomic addition. */
#define BUMP(variable, amount)                                                                     \
	atomic_store_explicit(&(variable),                                                         \
			      atomic_load_explicit(&(variable), memory_order_relaxed) + (amount),  \
			      memory_order_relaxed)

/*
 * Zeroes a whole struct. Each subsystem keeps its state in one struct, and what a forked child must
 * forget in a member of it named per_process, which its after_fork function resets with this.
 */
#define RESET(state) __builtin_memset(&(state), 0, sizeof(state))

/* The runtime measures time in nanoseconds. */
enum {
	MILLISECOND = 1000000,
	SECOND = 1000000000
};

/* Atomically sets *highest to value, if value is higher. */
static inline void raise_to(_Atomic uint64_t *highest, uint64_t value)
{
	uint64_t seen = LOAD(*highest);
	while (seen < value && !atomic_compare_exchange_weak(highest, &seen, value))
		;
}

/*
 * The registers that a hook's caller will have when the hook returns. Unwinding starts from them.
 */
typedef struct {
	uintptr_t pc, sp, frame_pointer;
} call_site;

/* The return address, and the call_site, of the function in which they are used. */
#define CALLER_PC() ((uintptr_t)__builtin_return_address(0))
#define CALLER() ((call_site){ CALLER_PC(), CALLER_SP(), *(uintptr_t *)__builtin_frame_address(0) })

/*
 * The hash of ELF's DT_GNU_HASH tables, which serves for the runtime's own too. It ends at a zero
 * byte.
 */
static inline uint32_t text_hash(const char *text, size_t length)
{
	uint32_t hash = 5381;
	for (size_t i = 0; i < length && text[i]; i++)
		hash = hash * 33 + (unsigned char)text[i];
	return hash;
}
