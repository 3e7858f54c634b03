/*
 * Finds the calling thread's stack in the stack tree. A thread remembers its last stack, and steps
 * only until it meets a frame of that one whose callers are all still in place.
 */
#pragma once

#include "capture/sys/arena.h"
#include "runtime/unwind_rules.h"

/* A deeper stack keeps its innermost frames, below [cut]. */
enum {
	STACK_DEPTH_LIMIT = 512
};

typedef struct {
	uintptr_t sp, pc;
	uint64_t key; /* Of the stack that ends here. */
	/* Whether this frame, or one that called it, steps by this frame's rbp. */
	bool needs_rbp;
	bool callers_need_rbp; /* Whether that is so of any frame further out. */
	uint32_t node;
	uintptr_t rbp;
	/* Where the callee keeps this frame's rbp, if that matters; otherwise it points to rbp. */
	const uintptr_t *rbp_slot;
} known_frame;

typedef struct {
	uintptr_t sp, pc, rbp;
	unwind_rule rule;
} fresh_frame;

typedef struct {
	known_frame *innermost;
	known_frame *interned; /* Frames up to this one have their node. */
	uint32_t loose_node;   /* The last stack, if it is not the remembered one. */
	address_range stack;   /* The thread's own, where it is known. */
	/* Outermost first, from 1. The node at 0 is the one that all the thread's stacks start at.
	 */
	known_frame known[STACK_DEPTH_LIMIT + 1];
	fresh_frame fresh[STACK_DEPTH_LIMIT + 1];
} unwinder;

/* Afterwards, no stack has a key that one had before. */
void unwinder_reset(unwinder *walker, uint32_t root);

/*
 * Walks the stack that ends in caller, and returns a 64-bit hash of all its frames. A caller that
 * has met the key before is spared unwind_node(), which costs as much again.
 */
uint64_t unwind_key(unwinder *walker, const call_site *caller);

/* The node of the stack that was walked last. */
uint32_t unwind_node(unwinder *walker);

/* Both, and in check mode the check. */
uint32_t unwind(unwinder *walker, const call_site *caller);

static inline uint64_t key_mix(uint64_t a, uint64_t b)
{
	unsigned __int128 product = (unsigned __int128)(a ^ UINT64_C(0x9e3779b97f4a7c15)) *
				    (b ^ UINT64_C(0xbf58476d1ce4e5b9));
	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* For when we cannot see libraries being unloaded, and so may keep no rules. */
void unwind_only_by_libgcc(void);

/* The same through libgcc's unwinder, which is slow and knows every sort of frame. */
uint32_t unwind_by_libgcc(unwinder *walker, const call_site *caller);

/* Compares a result with libgcc's, and counts. */
void unwind_check(unwinder *walker, const call_site *caller, uint32_t node);
extern INTERNAL _Atomic uint64_t stacks_checked, stacks_differing;

/* The node for count fresh frames, innermost first, that are not to be remembered. */
uint32_t unwind_intern_fresh(unwinder *walker, size_t count);
