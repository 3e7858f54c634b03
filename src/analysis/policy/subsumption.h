/*
 * Proves that a wide pattern matches every text that a narrow one does. It may fail to find a
 * proof, but a proof is never wrong.
 *
 * The narrow pattern is expanded into a few texts, its outlines, with a gap character wherever it
 * allows more than fixed text. If the wide pattern matches every outline, and only its .* and .+
 * could have matched a gap, then it also matches whatever the gaps stand for.
 */
#pragma once

#include "policy/rule.h"

typedef struct {
	const rule_condition *condition;
	GPtrArray *outlines; /* Of char *; at least one. */
	bool has_gaps;       /* An outline has a gap character. */
	bool respects_gaps;  /* Only the pattern's .* and .+ can match a gap. */
	bool matches_all;
} subsumption_facts;

/* Works out what the proofs need to know of a condition's pattern. Borrows condition. */
subsumption_facts subsumption_analyze(const rule_condition *condition, pattern_matcher *matcher);
void subsumption_facts_clear(subsumption_facts *known);

/* Returns true if wide is proved to match every text that narrow matches. */
bool subsumption_holds(const subsumption_facts *wide, const subsumption_facts *narrow,
		       pattern_matcher *matcher);

/*
 * Whether the pattern has a | outside all groups, after an alternative that does not end in ".*".
 * In a stacktrace rule such an alternative matches as a prefix, which is seldom meant.
 */
bool subsumption_has_open_alternative(const pattern *compiled);
