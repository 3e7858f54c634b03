/* Follows a function's branches and calls beyond its own bytes. */
#pragma once

#include "runtime/core/runtime.h"

/* What one instruction does to the flow of control. */
typedef struct {
	const uint8_t *end;
	const uint8_t *target; /* Of a direct branch or call; otherwise NULL. */
	bool is_call;
	bool stops;     /* The next instruction is not run after this one. */
	bool calls_out; /* It calls through a pointer, or is the jump of a PLT entry. */
} flow_step;

/* Returns false for an instruction that is not known. Each processor has its own. */
bool flow_read_step(const uint8_t *at, flow_step *step);

/*
 * Whether a function can reach code that its compiler could not see. If it cannot, its callers may
 * keep values in registers that it does not use, and need not align the stack. False in any doubt.
 */
bool flow_calls_out(const uint8_t *entry);

/*
 * Returns the lowest address in a function, past its entry, to which the code at outside branches
 * back, as a part that the compiler moved away does. Returns end if there is none.
 */
const uint8_t *flow_lowest_return(const uint8_t *outside, const uint8_t *entry, const uint8_t *end);
