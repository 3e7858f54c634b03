/* Interns the names that a program gives to threads, spans, waits and pools as small numbers. */
#pragma once

#include "runtime/core/runtime.h"

enum {
	LABEL_BYTES_LIMIT = 1024, /* A longer name is cut, and ends in "...". */
	LABEL_LIMIT = 1 << 14     /* After this many labels, every new name becomes "[others]". */
};

/*
 * Returns the label for a name, which it copies. Labels count from 1, and 0 means that memory ran
 * out. NULL and "" become "[unnamed]". Only a new name takes a lock.
 */
uint32_t label_of(const char *name);

/* Returns a label's name, which lasts as long as the process; "" for 0. */
const char *label_text(uint32_t label);

/* Returns the highest label so far. */
uint32_t labels_last(void);

/* Returns how much of a name is kept: all, or what fits the limit without splitting a character. */
size_t label_kept_bytes(const char *name);
