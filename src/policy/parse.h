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

policy *policy_parse_as(const char *label, const char *path, policy_format format, bool is_lenient,
			const char *text, size_t size_bytes, GError **error);

/* Takes the error of one rule. A lenient policy keeps it; otherwise it is passed on, with false. */
bool policy_tolerate(policy *rules, GError *problem, GError **error);

void policy_add_column(policy *rules, const char *name);

/*
 * Returns the new last rule, which is valid until the next is added. It applies to every
 * allocator. An error gives the cause alone.
 */
policy_rule *policy_add_rule(policy *rules, const char *name, size_t line, GError **error);

bool policy_parse_text(policy *rules, const char *text, size_t size_bytes, GError **error);
bool policy_parse_json(policy *rules, const char *text, size_t size_bytes, GError **error);
