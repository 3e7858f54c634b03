/* Which rules took the stacks that a function is on, and why. */
#pragma once

#include "ledger/profile.h"

typedef struct {
	const source_frame *frame;
	const symbol *address;
	bool is_asked, is_owner;
	unsigned matched_keys; /* A bit for each rule_key whose pattern this frame satisfied. */
} explained_frame;

/* The function's memory that one rule gave one name. */
typedef struct {
	const char *component;
	const policy_rule *rule; /* NULL for what no rule matches. */
	uint64_t resident_bytes;
	size_t stack_count;
	/* The rest is of the largest entry. */
	const ledger_entry *largest;
	GArray *frames;         /* Of explained_frame, innermost first, with inlined ones. */
	GPtrArray *values;      /* For each of the rule's conditions, the text that it matched. */
	GPtrArray *later_rules; /* Of policy_rule: those that match too. */
} explanation;

/*
 * Returns explanations, largest first, that borrow book, which rules has classified. If no live
 * stack has the function, the error says so, with the nearest names.
 */
GPtrArray *policy_explain(const memory_ledger *ledger, const policy *rules, const char *function,
			  GError **error);
