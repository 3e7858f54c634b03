/* One rule of a policy, as it was written. */
#pragma once

#include "policy/pattern.h"

typedef enum {
	ALLOCATOR_MALLOC,   /* Blocks and their slack. */
	ALLOCATOR_MMAP,     /* Regions with a stack. */
	ALLOCATOR_UNHOOKED, /* Regions without. */
} allocator_class;

#define ALLOCATORS_ALL (1U << ALLOCATOR_MALLOC | 1U << ALLOCATOR_MMAP | 1U << ALLOCATOR_UNHOOKED)

/* The keys whose value is a pattern. */
typedef enum {
	KEY_STACKTRACE,
	KEY_STACKFUNCTION,
	KEY_STACKSOURCEFILE,
	KEY_TYPEINFO,
	KEY_MAPPEDPATHNAME,
	KEY_MAPPEDPERMISSION,
	KEY_FUNCTION, /* This and the rest are DMPROF_POLICY_1's own. */
	KEY_SOURCE,
	KEY_MODULE,
	KEY_KIND,
	KEY_THREAD,
	KEY_CONTEXT,
	KEY_POOL,
	KEY_PROCESS,
	KEY_CALLER,
	KEY_CALLER_SOURCE,
	KEY_HOLDER,
	KEY_TYPE,
	KEY_PATH,
	KEY_ANY_FUNCTION,
	KEY_ANY_SOURCE,
	KEY_ANY_MODULE,
	KEY_COUNT,
} rule_key;

/* Indexed by rule_key; ends with NULL. */
extern const char *const rule_key_names[KEY_COUNT + 1];

/* Whether the key's pattern is matched against a whole stack, joined by spaces. */
static inline bool rule_key_is_joined(rule_key key)
{
	return key <= KEY_STACKSOURCEFILE;
}

typedef struct {
	rule_key key;
	pattern *compiled;
	size_t line;
} rule_condition;

typedef struct {
	char *name; /* With any $N as written. */
	size_t line;
	/* A bit for each allocator_class, or 0 if the rule only declares a column. */
	unsigned allocators;
	bool needs_sharing; /* It has sharedwith, so it never matches. */
	char *remark; /* The end of a text rule's pattern, if it looks like a comment; or NULL. */
	rule_condition *conditions; /* In the file's order. */
	uint32_t condition_count;
	const rule_condition *naming; /* The one whose groups fill the name's $N; or NULL. */
} policy_rule;

static inline bool rule_can_match(const policy_rule *rule)
{
	return rule->allocators && !rule->needs_sharing;
}

/* Returns N if text starts with $N, and otherwise 0. */
static inline unsigned rule_group_reference(const char *text)
{
	return text[0] == '$' && g_ascii_isdigit(text[1]) ? (unsigned)(text[1] - '0') : 0;
}

/* Whether some text in place of each $N turns the rule's name into component. */
bool rule_could_name(const policy_rule *rule, const char *component);

/*
 * A parser builds a rule by calling these in order. Their errors have no file or line; the caller
 * adds those. A rule that only declares a column ignores its conditions, which need not be valid.
 */
bool rule_set_allocator(policy_rule *rule, const char *allocator, GError **error);
bool rule_add_condition(policy_rule *rule, rule_key key, const char *text, size_t line,
			GError **error);
bool rule_finish(policy_rule *rule, GError **error);

void rule_clear(policy_rule *rule);
