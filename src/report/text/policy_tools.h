/* What dmprof policy prints. */
#pragma once

#include "analysis/policy/explain.h"
#include "analysis/policy/lint.h"
#include "analysis/policy/suggest.h"

#include <stdio.h>

/* A policy file, with what each rule takes of this ledger in comments. */
void policy_print_suggestion(FILE *out, const memory_ledger *ledger, const GArray *rules);

/* fit may be NULL. */
void policy_print_lint(FILE *out, const policy *rules, const GPtrArray *findings,
		       const policy_fit *fit);

void policy_print_explanations(FILE *out, const policy *rules, const GPtrArray *explanations);
