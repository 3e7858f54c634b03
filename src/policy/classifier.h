/*
 * Finds the first rule of a policy that matches a piece of memory. It does not remember stacks, so
 * callers cache the result for each bucket.
 */
#pragma once

#include "format/kind.h"
#include "policy/policy.h"
#include "symbols/symbols.h"

/* What is classified. A pattern never matches a string that is NULL. */
typedef struct {
	allocator_class allocator;
	memory_kind kind;       /* Only DMPROF_POLICY_1 looks at it. */
	const uint32_t *frames; /* Indexes into the classifier's symbols, innermost first. */
	uint32_t depth;
	const char *typeinfo;
	const char *mapped_path; /* "" for an anonymous mapping. */
	const char *mapped_permission;
	const char *source; /* Patterns do not see a :LINE at its end. */
	const char *function, *module, *thread, *context, *pool, *process;
	const char *holder, *type, *path;
	const char *caller, *caller_path; /* The path has no line number. */
} classifier_subject;

/* Returns the field of subject that key is matched against, or NULL for a key that reads frames. */
const char *classifier_subject_value(const classifier_subject *subject, rule_key key);

typedef struct {
	const char *component; /* From intern(); NULL if no rule matched. */
	uint32_t rule;         /* The rule's index, if one matched. */
} classifier_verdict;

typedef enum {
	FEED_CLASSIC_ROWS,
	FEED_LEDGER, /* A classic policy's rules for reserved components are left out. */
} classifier_feed;

typedef struct classifier classifier;

/* Borrows rules, and frames, which holds the symbol of each of the run's distinct addresses. */
classifier *classifier_new(const policy *rules, classifier_feed feed, const symbol *frames,
			   size_t frame_count);
void classifier_free(classifier *matcher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(classifier, classifier_free)

/* Returns true only if the stack passes none of the conditions that look at frames. */
bool classifier_ignores_stack(classifier *matcher, const uint32_t *frames, uint32_t depth);

/* Classifies subject. It fails only if a pattern exceeds its match limit, and names that rule. */
bool classifier_apply(classifier *matcher, const classifier_subject *subject,
		      classifier_verdict *verdict, GError **error);
