/* dmprof policy lint: a policy's mistakes, and how much of a run it leaves unclassified. */
#pragma once

#include "query/group.h"

/*
 * Returns a string "PATH:LINE: cause" for each mistake that is wrong whatever the run, in the
 * file's order: bad rules, rules that cannot match, and alternatives that lack a group.
 */
GPtrArray *policy_lint(const policy *rules);

typedef struct {
	const policy *rules;
	/* Of policy_rule: those that could match, but match nothing in any dump. */
	GPtrArray *idle_rules;
	/* The other fields describe the chosen dump. */
	uint64_t stack_bytes;         /* The memory that has an owner frame. */
	const policy_rule *catch_all; /* A last rule with one name for any stack; or NULL. */
	/*
	 * The part that no rule but the catch-all matches, by its frames from the owner outwards.
	 */
	group *leftovers;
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
