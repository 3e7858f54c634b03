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
	RULE_FROM_RBP = 1 << 0,
	RULE_OUTERMOST = 1 << 1,
	RULE_NO_DATA = 1 << 2, /* Generated code or bare assembly. */
	RULE_COMPLEX = 1 << 3, /* Only libgcc can follow it: a signal frame, an expression. */
	RULE_OWN = 1 << 4,     /* The frame is ours, and is left out. */
	RULE_ALIASED = 1 << 5, /* modules_locate() has an alias for it. */
	RULE_RBP_SHIFT = 6,
	RULE_RBP_LIMIT = 1 << 8,
	RULE_BASE_SHIFT = 14,
	RULE_BASE_LIMIT = 1 << 18,
	RULE_SET_BITS = 15,
};

/* Two entries a set, each the rest of the address above its rule. */
extern INTERNAL _Atomic uint64_t unwind_rules[1 << RULE_SET_BITS][2];

static inline _Atomic uint64_t *unwind_rule_set(uintptr_t pc)
{
	return unwind_rules[(pc ^ pc >> RULE_SET_BITS) & ((1 << RULE_SET_BITS) - 1)];
}

unwind_rule unwind_rule_learn(uintptr_t pc);

static ALWAYS_INLINE unwind_rule unwind_rule_for(uintptr_t pc)
{
	_Atomic uint64_t *set = unwind_rule_set(pc);
	uint64_t entry = LOAD(set[0]);
	if (UNLIKELY(entry >> 32 != pc >> RULE_SET_BITS)) {
		entry = LOAD(set[1]);
		if (entry >> 32 != pc >> RULE_SET_BITS)
			return unwind_rule_learn(pc);
	}
	return (unwind_rule)entry;
}

/* The caller holds LOCK_MODULES. */
void unwind_rules_forget(uintptr_t start, uintptr_t end);

/* The rule at a return address, from its module's .eh_frame_hdr. */
unwind_rule call_frame_rule(const void *frame_index, uintptr_t pc);
