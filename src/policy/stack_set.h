/* Matches a set of patterns against stacks whose names are joined by spaces. */
#pragma once

#include "policy/pattern.h"
#include "symbols/symbols.h"

typedef enum {
	JOIN_FUNCTIONS,
	JOIN_SOURCES, /* Of the containing functions, with ?? for none. */
} stack_join;

typedef struct stack_set stack_set;

/* Borrows matcher and frames. */
stack_set *stack_set_new(pattern_matcher *matcher, stack_join join, const symbol *frames,
			 size_t frame_count);
void stack_set_free(stack_set *patterns);

/* Borrows compiled, and returns its number. Add all patterns before the first stack. */
uint32_t stack_set_add(stack_set *patterns, const pattern *compiled);

/* Borrows stack until the next call. */
void stack_set_select(stack_set *patterns, const uint32_t *stack, uint32_t depth);

/* These two apply to the selected stack. */
match_result stack_set_match(stack_set *patterns, uint32_t number);
const char *stack_set_text(stack_set *patterns);
