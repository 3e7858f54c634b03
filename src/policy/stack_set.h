/*
 * Supports patterns that match a whole stack, as its names joined by spaces. It gives a stack's
 * prefilter marks cheaply, and builds the joined text only when a pattern has to run.
 */
#pragma once

#include "policy/prefilter.h"
#include "symbols/symbols.h"

typedef enum {
	JOIN_FUNCTIONS,
	JOIN_SOURCES, /* Of the containing functions, with ?? for none. */
	JOIN_COUNT,
} stack_join;

typedef struct stack_set stack_set;

/* Borrows frames, which holds the symbol of each of the run's distinct addresses. */
stack_set *stack_set_new(stack_join join, const symbol *frames, size_t frame_count);
void stack_set_free(stack_set *patterns);

/*
 * Adds a pattern, and returns the marks that it needs. Add every pattern before selecting a stack.
 */
prefilter_need stack_set_add(stack_set *patterns, const pattern *compiled);

/* Returns the array that holds the selected stack's marks. Its address never changes. */
const uint64_t *stack_set_marks(const stack_set *patterns);

/* Selects a stack, given as indexes into frames, and borrows it until the next call. */
void stack_set_select(stack_set *patterns, const uint32_t *stack, uint32_t depth);

/* Returns the selected stack's joined text, as valid UTF-8. */
const GString *stack_set_text(stack_set *patterns);
