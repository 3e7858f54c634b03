/* A policy: ordered rules that sort memory into components. dmprof-policy(5) has the format. */
#pragma once

#include "policy/rule.h"

#define POLICY_RULE_LIMIT 10000
#define POLICY_OWN_VERSION "DMPROF_POLICY_1"

typedef struct policy policy;

/*
 * Returns the sorted labels of folder/policies.json that apply by default. The caller frees them.
 */
GStrv policy_labels(const char *folder, GError **error);

/* Loads a policy. name is a label in folder/policies.json, or else the path of a file. */
policy *policy_load(const char *folder, const char *name, GError **error);
void policy_free(policy *rules);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(policy, policy_free)

/*
 * Like policy_load(), but it prints no warnings and goes on past bad rules, which then never match.
 * policy_problems() lists their errors, each starting with "PATH:LINE: ", up to a NULL.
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

/* Returns the label or path that was given to policy_load(). */
const char *policy_label(const policy *rules);
const char *policy_path(const policy *rules);

/* The rules in the file's order, with those that cannot match. A verdict refers to this order. */
uint32_t policy_rule_count(const policy *rules);
const policy_rule *policy_rule_at(const policy *rules, uint32_t index);

/*
 * If a text rule ends in what looks like a comment, which is really part of its pattern, returns a
 * message "PATH:LINE: cause" that the caller frees. Otherwise returns NULL.
 */
char *policy_describe_remark(const policy *rules, const policy_rule *rule);

/* True for POLICY_DEEP_1 to _4, and false for DMPROF_POLICY_1. */
bool policy_is_classic(const policy *rules);

/*
 * Returns the classic reports' columns, up to a NULL: a JSON policy's "components", or a text
 * policy's names in order of first appearance.
 */
const char *const *policy_columns(const policy *rules);

/* Whether a column or a rule has this name, or a rule whose name has a $N could produce it. */
bool policy_can_name(const policy *rules, const char *component);

/*
 * Whether a column or a rule has exactly this name. Use it to catch misspelt names, since a rule
 * called $1, as in l1, could produce any name.
 */
bool policy_spells_name(const policy *rules, const char *component);

/* The distinct names of the rules that can match, in order, with any $N as written. */
const char *const *policy_rule_names(const policy *rules);

/* Whether a rule applies only to mappings that have no stack. */
bool policy_has_unhooked_rules(const policy *rules);

/* Whether a rule looks at source files, inlined frames or the owner frame. */
bool policy_needs_lines(const policy *rules);

/* Whether any rule has a pattern for this key. */
bool policy_has_key(const policy *rules, rule_key key);

/* Whether any rule looks at what only a scanned dump knows. */
bool policy_needs_scan(const policy *rules);

/*
 * Whether the classic commands compute a component of this name instead of matching it. Rules
 * can match unhooked-KIND, so those names are not among them.
 */
bool policy_name_is_reserved(const char *component);

/* Whether this is "second" or "total", which no DMPROF_POLICY_1 component may be called. */
bool policy_name_is_fixed_column(const char *component);
