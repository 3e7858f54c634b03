/* A policy: ordered rules that sort memory into components. dmprof-policy(5) has the format. */
#pragma once

#include "policy/rule.h"

#define POLICY_RULE_LIMIT 10000
#define POLICY_OWN_VERSION "DMPROF_POLICY_1"

typedef struct policy policy;

/* The labels in folder/policies.json, sorted. */
GStrv policy_labels(const char *folder, GError **error);

/* name is a label in folder/policies.json, or else the path of a policy file. */
policy *policy_load(const char *folder, const char *name, GError **error);
void policy_free(policy *rules);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(policy, policy_free)

/*
 * policy_load with no warnings, that goes on past bad rules. They never match, and policy_problems
 * gives each error, which starts with "PATH:LINE: ".
 */
policy *policy_load_leniently(const char *folder, const char *name, GError **error);
const char *const *policy_problems(const policy *rules);

typedef enum {
	POLICY_FORMAT_TEXT,
	POLICY_FORMAT_JSON,
} policy_format;

/* Reads a policy from memory, with no warnings. path is for messages only. */
policy *policy_parse(const char *label, const char *path, policy_format format, const char *text,
		     size_t size_bytes, GError **error);

/* The name that it was loaded by. */
const char *policy_label(const policy *rules);
const char *policy_path(const policy *rules);

/* Every rule in order, even those that cannot match. A verdict's index is one of these. */
uint32_t policy_rule_count(const policy *rules);
const policy_rule *policy_rule_at(const policy *rules, uint32_t index);

/* True for POLICY_DEEP_1 to _4, and false for DMPROF_POLICY_1. */
bool policy_is_classic(const policy *rules);

/* The declared columns in order: "components", or first appearance in a text policy. */
const char *const *policy_columns(const policy *rules);

/* Whether a column or a rule has this name, or a rule's $N could produce it. */
bool policy_can_name(const policy *rules, const char *component);

/* The same without $N. A rule named $1, as in l1, could produce any misspelt name. */
bool policy_spells_name(const policy *rules, const char *component);

/* The distinct names of the rules that can match, in order, with any $N as written. */
const char *const *policy_rule_names(const policy *rules);

bool policy_has_unhooked_rules(const policy *rules);

/* Whether a rule looks at source files, inlined frames or the owner frame. */
bool policy_needs_lines(const policy *rules);

/*
 * Whether the classic commands compute a component of this name instead of matching it. Rules
 * can match unhooked-KIND, so those names are not among them.
 */
bool policy_name_is_reserved(const char *component);

/* Whether this is second or total, which a DMPROF_POLICY_1 component cannot be called. */
bool policy_name_is_fixed_column(const char *component);
