/* Prepares stacks for a set of patterns that match names joined by spaces. */
#pragma once

#include "policy/prefilter.h"
#include "symbols/symbols.h"

typedef enum {
	JOIN_FUNCTIONS,
	JOIN_SOURCES, /* Of the containing functions, with ?? for none. */
	JOIN_COUNT,
} stack_join;

typedef struct stack_set stack_set;

/* Borrows frames. */
stack_set *stack_set_new(stack_join join, const symbol *frames, size_t frame_count);
void stack_set_free(stack_set *patterns);

/* Add all patterns before the first stack. */
sieve_need stack_set_add(stack_set *patterns, const pattern *compiled);

/* Where the marks of whichever stack is selected are kept. */
const uint64_t *stack_set_marks(const stack_set *patterns);

/* Borrows stack until the next call. */
void stack_set_select(stack_set *patterns, const uint32_t *stack, uint32_t depth);

/* The selected stack, joined, as valid UTF-8. */
const GString *stack_set_text(stack_set *patterns);
