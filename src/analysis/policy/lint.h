/* dmprof policy lint: a policy's mistakes, and how much of a run it leaves unclassified. */
#pragma once

#include "ledger/profile.h"

/*
 * Returns a string "PATH:LINE: cause" for each mistake that is wrong whatever the run, in the
 * file's order: bad rules, rules that cannot match, and alternatives that lack a group.
 */
GPtrArray *policy_lint(const policy *rules);

typedef struct {
	char *frames; /* From the owner outwards. */
	uint64_t resident_bytes;
} leftover;

typedef struct {
	/* Of policy_rule: those that could match, but match nothing in any dump. */
	GPtrArray *idle_rules;
	/* The other fields describe the chosen dump. */
	uint64_t stack_bytes;         /* The memory that has an owner frame. */
	uint64_t left_bytes;          /* The part that no rule but the catch-all matches. */
	const policy_rule *catch_all; /* A last rule with one name for any stack; or NULL. */
	GArray *leftovers;            /* Of leftover, largest first. */
} policy_fit;

/*
 * Classifies every dump of the run as the classic commands would. progress is called after each
 * dump, and must not be NULL.
 */
policy_fit *policy_fit_measure(run_profile *profile, const policy *rules,
			       void (*progress)(const char *what, size_t done, size_t total),
			       GError **error);
void policy_fit_free(policy_fit *fit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(policy_fit, policy_fit_free)
