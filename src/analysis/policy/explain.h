/* dmprof policy explain: which rules matched the stacks that contain a function, and why. */
#pragma once

#include "ledger/profile.h"

typedef struct {
	const source_frame *frame;
	const symbol *address;
	bool is_asked, is_owner;
	unsigned matched_keys; /* A bit for each rule_key whose pattern this frame satisfied. */
} explained_frame;

/* The memory under the function that one rule assigned to one component. */
typedef struct {
	const char *component;
	const policy_rule *rule; /* NULL for what no rule matches. */
	uint64_t resident_bytes;
	size_t stack_count;
	/* The other fields describe the largest of those entries. */
	const ledger_entry *largest;
	GArray *frames;         /* Of explained_frame, innermost first, with inlined ones. */
	GPtrArray *values;      /* For each of the rule's conditions, the text that it matched. */
	GPtrArray *later_rules; /* Of policy_rule: those that match too. */
} explanation;

/*
 * Returns an array of explanation, largest first, which borrows ledger. The ledger must have been
 * classified with rules. If no live stack has the function, the error suggests similar names.
 */
GPtrArray *policy_explain(const memory_ledger *ledger, const policy *rules, const char *function,
			  GError **error);
