/*
 * For each return address, the one word that says how to step from its frame to the caller's.
 * It is worked out once from .eh_frame and then cached. x86-64 only.
 */
#pragma once

#include "runtime/runtime.h"

/*
 * The frame's base, where the caller's stack pointer was, lies a number of words above rsp or rbp.
 * The return address is just below the base, and rbp, if the frame saved it, some words below.
 */
typedef uint32_t unwind_rule;

enum {
	RULE_BASE_SHIFT = 0,
	RULE_BASE_LIMIT = 1 << 16,
	RULE_RBP_SHIFT = 16,
	RULE_RBP_LIMIT = 1 << 8,
	RULE_FROM_RBP = 1 << 24,
	RULE_OUTERMOST = 1 << 25,
	RULE_NO_DATA = 1 << 26, /* Generated code or bare assembly. */
	RULE_COMPLEX = 1 << 27, /* Only libgcc can follow it: a signal frame, an expression. */
	RULE_OWN = 1 << 28,     /* The frame is ours, and is left out. */
	RULE_ALIASED = 1 << 29, /* modules_locate() has an alias for it. */
};

/*
 * An address's rule is at its low 16 bits, or at the neighbour that differs in the last of them,
 * and has the rest of the address above it. Each step of a walk waits for this, so there is no
 * hashing.
 */
extern INTERNAL _Atomic uint64_t unwind_rules[1 << 16];

static inline uint64_t unwind_rule_tag(uintptr_t pc)
{
	return pc >> 16 << 1 | (pc & 1);
}

unwind_rule unwind_rule_find(uintptr_t pc);

static ALWAYS_INLINE unwind_rule unwind_rule_for(uintptr_t pc)
{
	uint64_t entry = atomic_load_explicit(&unwind_rules[(uint16_t)pc], memory_order_relaxed);
	return LIKELY(entry >> 32 == unwind_rule_tag(pc)) ? (unwind_rule)entry
							  : unwind_rule_find(pc);
}

/* The caller holds LOCK_MODULES. */
void unwind_rules_forget(uintptr_t start, uintptr_t end);

/* The rule at a return address, from its module's .eh_frame_hdr. */
unwind_rule call_frame_rule(const void *frame_index, uintptr_t pc);
