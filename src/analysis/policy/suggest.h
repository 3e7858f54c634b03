/* Writes a policy for the program that a dump is of. */
#pragma once

#include "ledger/profile.h"

#include <jansson.h>

typedef struct {
	json_t *rule;
	const char *heading;     /* What sort of rule it is. Rules of one sort are together. */
	uint64_t resident_bytes; /* What it takes of the dump. */
	const char *example;     /* The owner of its largest entry, or NULL. */
} suggested_rule;

/*
 * The rules of a DMPROF_POLICY_1 with at most 25 names, in order; the last is a catch-all. The
 * ledger needs SYMBOLS_LINES. It is an error if it has no stacks.
 */
GArray *policy_suggest(const memory_ledger *ledger, GError **error);
