/*
 * Finds the calling thread's stack in the stack tree. A thread remembers its last stack, and steps
 * only until it meets a frame of that one whose callers are all still in place.
 */
#pragma once

#include "capture/arena.h"
#include "runtime/unwind_rules.h"

/* A deeper stack keeps its innermost frames, below [cut]. */
enum {
	STACK_DEPTH_LIMIT = 512
};

typedef struct {
	uintptr_t sp, pc, rbp;
	/* Where the callee keeps this frame's rbp, if that matters; otherwise it points to rbp. */
	const uintptr_t *rbp_slot;
	uint32_t node;
	bool needs_rbp; /* This frame or one that called it steps by this frame's rbp. */
} known_frame;

typedef struct {
	uintptr_t sp, pc, rbp;
	unwind_rule rule;
} fresh_frame;

typedef struct {
	size_t depth;
	address_range stack; /* The thread's own, where it is known. */
	/* Outermost first, from 1. The node at 0 is the one that all the thread's stacks start at.
	 */
	known_frame known[STACK_DEPTH_LIMIT + 1];
	fresh_frame fresh[STACK_DEPTH_LIMIT + 1];
} unwinder;

void unwinder_reset(unwinder *walker, uint32_t root);

/* The node of the stack that ends in caller. */
uint32_t unwind(unwinder *walker, const call_site *caller);

/* For when we cannot see libraries being unloaded, and so may keep no rules. */
void unwind_only_by_libgcc(void);

/* The same through libgcc's unwinder, which is slow and knows every sort of frame. */
uint32_t unwind_by_libgcc(unwinder *walker, const call_site *caller);

/* Compares a result with libgcc's, and counts. */
void unwind_check(unwinder *walker, const call_site *caller, uint32_t node);
extern INTERNAL _Atomic uint64_t stacks_checked, stacks_differing;

/* The node for count fresh frames, innermost first, that are not to be remembered. */
uint32_t unwind_intern_fresh(unwinder *walker, size_t count);
