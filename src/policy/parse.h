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
};

void policy_add_column(policy *rules, const char *name);

/*
 * Returns the new last rule, which is valid until the next is added. It applies to every
 * allocator. An error gives the cause alone.
 */
policy_rule *policy_add_rule(policy *rules, const char *name, size_t line, GError **error);

bool policy_parse_text(policy *rules, const char *text, size_t size_bytes, GError **error);
bool policy_parse_json(policy *rules, const char *text, size_t size_bytes, GError **error);
