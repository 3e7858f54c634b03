/* Reads .eh_frame, and reduces what it says of one return address to a rule that fits in a word. */
#pragma once

#include "format/address_range.h"
#include "runtime/core/runtime.h"

/*
 * Says how to step from a frame to its caller's. The canonical frame address (CFA), which is the
 * caller's stack pointer, lies a number of words above the stack pointer or the frame pointer. The
 * return address is just below the CFA. The caller's frame pointer, if the frame saved it, is a
 * number of words below the CFA; that number is 0 if the register was left alone.
 */
typedef uint32_t unwind_rule;

enum {
	RULE_CFA_SHIFT = 0, /* The words up to the CFA. */
	RULE_CFA_LIMIT = 1 << 16,
	RULE_FP_SHIFT = 16, /* The words from the CFA down to the saved frame pointer. */
	RULE_FP_LIMIT = 1 << 8,
	RULE_FROM_FP = 1 << 24,   /* The CFA is counted from the frame pointer. */
	RULE_OUTERMOST = 1 << 25, /* The frame has no caller. */
	RULE_NO_DATA = 1 << 26,   /* There is no unwind data: generated code or bare assembly. */
	RULE_COMPLEX = 1 << 27,   /* Only libgcc can follow it: a signal frame, an expression. */
	RULE_OWN = 1 << 28,       /* The frame is the runtime's, and is left out of stacks. */
	RULE_ALIASED = 1 << 29,   /* modules_locate() has an alias to add to its address. */
};

/*
 * Returns the rule for a return address. frame_index is the .eh_frame_hdr of the module that holds
 * it, whose content is trusted. It never sets RULE_OWN or RULE_ALIASED.
 */
unwind_rule call_frame_rule(const void *frame_index, uintptr_t pc);

/* The same from one frame description entry (FDE), for code that has no index. */
unwind_rule call_frame_rule_from_fde(const void *fde, uintptr_t pc);

typedef void fde_visitor(address_range code, const void *fde);

/* Calls visit with each FDE of an .eh_frame section that it can read, and the code that it covers.
 */
void call_frame_list(const void *section, fde_visitor *visit);
