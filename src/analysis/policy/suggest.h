/* dmprof policy suggest: derives a policy from the owner frames of one dump. */
#pragma once

#include "ledger/profile.h"

#include <jansson.h>

typedef struct {
	json_t *rule;
	const char *heading;     /* Rules with the same heading are adjacent. */
	uint64_t resident_bytes; /* What the rule matches in the dump. */
	const char *example;     /* The owner of its largest entry, or NULL. */
} suggested_rule;

/*
 * Returns an array of suggested_rule: a DMPROF_POLICY_1 of at most 25 names, whose last rule is a
 * catch-all. The profile must have been opened with SYMBOLS_LINES. Fails if no memory has a stack.
 */
GArray *policy_suggest(const memory_ledger *ledger, GError **error);
