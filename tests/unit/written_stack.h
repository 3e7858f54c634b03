/* Symbols for a stack that a test writes out, so that policies can be tried without a binary. */
#pragma once

#include "symbols/symbols.h"

#define WRITTEN_STACK_LIMIT 32

typedef struct {
	symbol symbols[WRITTEN_STACK_LIMIT];
	source_frame inlined[WRITTEN_STACK_LIMIT][4];
	uint32_t frames[WRITTEN_STACK_LIMIT]; /* 0, 1, 2, ... */
	uint32_t depth;
} written_stack;

/*
 * text is addresses, innermost first, with ; between them. An address is FRAMES[@MODULE], its
 * frames have ~ between them, innermost first, and a frame is FUNCTION[#SOURCE]. A function with
 * +0x is unnamed, and one in brackets is made up. One from a .py file is a script frame.
 * Free the result with g_free().
 */
written_stack *written_stack_new(const char *text);
