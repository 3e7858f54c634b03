/* What dmprof policy prints. */
#pragma once

#include "analysis/policy/explain.h"
#include "analysis/policy/lint.h"
#include "analysis/policy/suggest.h"

#include <stdio.h>

/* Prints an array of suggested_rule as a policy file, with each rule's bytes in a comment. */
void policy_print_suggestion(FILE *out, const memory_ledger *ledger, const GArray *rules);

/* Prints the findings of policy_lint(), then notes on the fit unless it is NULL, then a count. */
void policy_print_lint(FILE *out, const policy *rules, const GPtrArray *findings,
		       const policy_fit *fit);

/* Prints the result of policy_explain(): each rule, what it matched, and its largest stack. */
void policy_print_explanations(FILE *out, const policy *rules, const GPtrArray *explanations);
