/* What the parsers of the text and JSON forms share with policy.c. */
#pragma once

#include "policy/policy.h"

/* A list that ends with NULL, and holds no name twice. */
typedef struct {
	GPtrArray *ordered;
	GHashTable *members;
} name_list;

struct policy {
	char *label, *path;
	bool is_classic;
	GArray *rules; /* policy_rule */
	name_list columns, rule_names;
	bool is_lenient;
	name_list problems;
};

/* Like policy_parse(). With is_lenient, bad rules go to policy_problems() instead of failing. */
policy *policy_parse_as(const char *label, const char *path, policy_format format, bool is_lenient,
			const char *text, size_t size_bytes, GError **error);

/*
 * Takes ownership of one rule's error. A lenient policy records it and returns true, so that
 * parsing goes on. Otherwise it is moved to error, and the result is false.
 */
bool policy_tolerate(policy *rules, GError *problem, GError **error);

/* Declares a column of the classic reports, unless it is already declared. */
void policy_add_column(policy *rules, const char *name);

/*
 * Appends a rule that applies to every allocator. The pointer is valid until the next rule is
 * added. An error has no file or line; the caller adds those.
 */
policy_rule *policy_add_rule(policy *rules, const char *name, size_t line, GError **error);

/* These add the rules and columns of a file's text to an empty policy. */
bool policy_parse_text(policy *rules, const char *text, size_t size_bytes, GError **error);
bool policy_parse_json(policy *rules, const char *text, size_t size_bytes, GError **error);
