/* Tells which of a set of patterns match a name, and does the work once for each distinct name. */
#pragma once

#include "policy/pattern.h"

typedef struct name_set name_set;

typedef struct {
	char *text;      /* The name as it was matched: bytes that are not UTF-8 became U+FFFD. */
	bool over_limit; /* The last of the tags ran out of its limit instead of matching. */
	uint32_t count;
	uint32_t tags[]; /* Of the patterns that match, in the order of adding. */
} name_matches;

/* Borrows matcher. */
name_set *name_set_new(pattern_matcher *matcher);
void name_set_free(name_set *patterns);

/*
 * Adds a pattern, which it borrows, under a number of the caller's choice. Add every pattern before
 * the first call of name_set_match().
 */
void name_set_add(name_set *patterns, const pattern *compiled, uint32_t tag);

/* Returns the tags of the patterns that match name. The result lives as long as the set. */
const name_matches *name_set_match(name_set *patterns, const char *name);
