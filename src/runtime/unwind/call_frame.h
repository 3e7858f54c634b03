/* Reads .eh_frame, and reduces what it says of one return address to a rule that fits in a word. */
#pragma once

#include "format/address_range.h"
#include "runtime/core/runtime.h"

/*
 * Says how to step from a frame to its caller's. The canonical frame address (CFA), which is the
 * caller's stack pointer, lies a number of words above the stack pointer or the frame pointer.
 *
 * Where calls push the return address, it is just below the CFA, and the rule's slot is that of the
 * caller's frame pointer; 0 if the register was left alone. Elsewhere the slot is the return
 * address's, and the caller's frame pointer, if the frame saved it, is in the word below.
 */
typedef uint32_t unwind_rule;

enum {
	RULE_CFA_SHIFT = 0, /* The words up to the CFA. */
	RULE_CFA_LIMIT = 1 << 16,
	RULE_SLOT_SHIFT = 16, /* The words from the CFA down to the slot. */
	RULE_SLOT_LIMIT = 1 << 8,
	RULE_FROM_FP = 1 << 24,   /* The CFA is counted from the frame pointer. */
	RULE_OUTERMOST = 1 << 25, /* The frame has no caller. */
	RULE_NO_DATA = 1 << 26,   /* There is no unwind data: generated code or bare assembly. */
	RULE_COMPLEX = 1 << 27,   /* Only libgcc can follow it: a signal frame, an expression. */
	RULE_OWN = 1 << 28,       /* The frame is the runtime's, and is left out of stacks. */
	RULE_ALIASED = 1 << 29,   /* modules_locate() has an alias to add to its address. */
};

/* These two are only for a slot that has the return address. */
#define RULE_SLOT_IS_LOW (UINT32_C(1) << 30) /* It is counted up from the register instead. */
#define RULE_SAVES_FP (UINT32_C(1) << 31)

static ALWAYS_INLINE size_t rule_cfa_words(unwind_rule rule)
{
	return (uint16_t)rule;
}

static ALWAYS_INLINE size_t rule_slot(unwind_rule rule)
{
	return rule >> RULE_SLOT_SHIFT & (RULE_SLOT_LIMIT - 1);
}

/* Returns the words from the CFA down to the return address. */
static ALWAYS_INLINE size_t rule_return_words(unwind_rule rule)
{
	if (ARCH_PUSHES_RETURN_ADDRESS)
		return 1;
	return rule & RULE_SLOT_IS_LOW ? rule_cfa_words(rule) - rule_slot(rule) : rule_slot(rule);
}

/* The same for the caller's frame pointer; 0 if the frame did not save it. */
static ALWAYS_INLINE size_t rule_fp_words(unwind_rule rule)
{
	if (ARCH_PUSHES_RETURN_ADDRESS)
		return rule_slot(rule);
	return rule & RULE_SAVES_FP ? rule_return_words(rule) + 1 : 0;
}

/*
 * Returns the rule for a frame pointer that points to a frame record so many words below the CFA.
 */
static inline unwind_rule rule_by_frame_record(size_t words)
{
	return RULE_FROM_FP | words << RULE_CFA_SHIFT |
	       (ARCH_PUSHES_RETURN_ADDRESS
			? words << RULE_SLOT_SHIFT
			: 1 << RULE_SLOT_SHIFT | RULE_SLOT_IS_LOW | RULE_SAVES_FP);
}

/*
 * Returns the rule for a return address. frame_index is the .eh_frame_hdr of the module that holds
 * it, whose content is trusted. It never sets RULE_OWN or RULE_ALIASED.
 */
unwind_rule call_frame_rule(const void *frame_index, uintptr_t pc);

/* The same from one frame description entry (FDE), for code that has no index. */
unwind_rule call_frame_rule_from_fde(const void *fde, uintptr_t pc);

/* Returns the code of the function that holds an address, or an empty range. */
address_range call_frame_function(const void *frame_index, uintptr_t address);

typedef void fde_visitor(address_range code, const void *fde);

/*
 * Calls visit with each FDE of an .eh_frame section that it can read, and the code that it covers.
 */
void call_frame_list(const void *section, fde_visitor *visit);
