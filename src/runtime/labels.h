/* The names that a program gives to threads, spans, waits and pools, each kept once. */
#pragma once

#include "runtime/runtime.h"

/* A longer name is cut, and ends in "...". Past the limit, every new name is "[others]". */
enum {
	LABEL_BYTES_LIMIT = 1024,
	LABEL_LIMIT = 1 << 14
};

/* Labels count from 1. 0 only without memory. NULL and "" are "[unnamed]". */
uint32_t label_of(const char *name);

const char *label_text(uint32_t label);
uint32_t labels_last(void);

/* How much of a name is kept: all of it, or up to the limit without splitting a character. */
size_t label_kept_bytes(const char *name);
