/* What is wrong with a policy, and how well it fits a run. */
#pragma once

#include "ledger/profile.h"

/*
 * A line "PATH:LINE: cause" for each mistake, in the file's order: what the loader tolerated, rules
 * that cannot match, and ungrouped alternatives. Each is wrong whatever the run.
 */
GPtrArray *policy_lint(const policy *rules);

typedef struct {
	char *frames; /* From the owner outwards. */
	uint64_t resident_bytes;
} leftover;

typedef struct {
	GPtrArray *idle_rules; /* Of policy_rule: those that could match, and take nothing in any
				  dump. */
	/* The rest is of the chosen dump. */
	uint64_t stack_bytes;         /* All that has an owner. */
	uint64_t left_bytes;          /* What of that no rule takes, or only the catch-all. */
	const policy_rule *catch_all; /* A last rule with one name for any stack; or NULL. */
	GArray *leftovers;            /* Of leftover, largest first. */
} policy_fit;

/* Feeds the policy what the classic commands would. progress may not be NULL. */
policy_fit *policy_fit_measure(run_profile *profile, const policy *rules,
			       void (*progress)(const char *what, size_t done, size_t total),
			       GError **error);
void policy_fit_free(policy_fit *fit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(policy_fit, policy_fit_free)
