/*
 * libdmprof.so lives inside someone else's process. Nothing on a hook's path or in a dump calls
 * malloc or stdio, changes errno or takes a lock of libc's. Nothing is locked across fork either:
 * shared structures are whole after every single store, and a child starts with all locks open.
 */
#pragma once

#include "capture/sys/system.h"

#include <stdatomic.h>

#define EXPORTED __attribute__((visibility("default")))
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#define LOAD(variable) atomic_load_explicit(&(variable), memory_order_acquire)
#define STORE(variable, value) atomic_store_explicit(&(variable), value, memory_order_release)

/* For a counter that one thread writes and others read. */
#define BUMP(variable, amount)                                                                     \
	atomic_store_explicit(&(variable),                                                         \
			      atomic_load_explicit(&(variable), memory_order_relaxed) + (amount),  \
			      memory_order_relaxed)

enum {
	MILLISECOND = 1000000,
	SECOND = 1000000000
};

static inline void raise_to(_Atomic uint64_t *highest, uint64_t value)
{
	uint64_t seen = LOAD(*highest);
	while (seen < value && !atomic_compare_exchange_weak(highest, &seen, value))
		;
}

/* The registers that a hook's caller will have when the hook returns. */
typedef struct {
	uintptr_t pc, sp, frame_pointer;
} call_site;

#define CALLER_PC() ((uintptr_t)__builtin_return_address(0))
#define CALLER()                                                                                   \
	((call_site){ CALLER_PC(), (uintptr_t)__builtin_frame_address(0) + 2 * sizeof(uintptr_t),  \
		      *(uintptr_t *)__builtin_frame_address(0) })
