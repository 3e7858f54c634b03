/*
 * Proves that one pattern matches all that another does. It may fail to find a proof, but is never
 * wrong.
 *
 * The narrow pattern is written out as a few texts, with a gap character wherever it allows more
 * than fixed text. If the wide pattern matches them all, and nothing in it but .* and .+ could have
 * taken a gap, then it matches whatever the gaps stand for.
 */
#pragma once

#include "policy/rule.h"

typedef struct {
	const rule_condition *condition;
	GPtrArray *outlines; /* Of char *; at least one. */
	bool has_gaps;       /* In an outline. */
	bool respects_gaps;  /* Only its .* and .+ can match one. */
	bool matches_all;
} shape;

/* Borrows condition. */
shape shape_of(const rule_condition *condition, pattern_matcher *matcher);
void shape_clear(shape *known);

bool shape_covers(const shape *wide, const shape *narrow, pattern_matcher *matcher);

/* Whether a | outside all groups ends an alternative that does not itself end with .* */
bool shape_has_open_alternative(const pattern *compiled);
