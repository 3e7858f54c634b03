#include "policy/rule.h"

#include "base/error.h"
#include "format/kind.h"

#include <string.h>

/* Messages quote no more of a pattern than this. */
#define QUOTED_CHARACTERS 60

const char *const rule_key_names[KEY_COUNT + 1] = {
	[KEY_STACKTRACE] = "stacktrace",
	[KEY_STACKFUNCTION] = "stackfunction",
	[KEY_STACKSOURCEFILE] = "stacksourcefile",
	[KEY_TYPEINFO] = "typeinfo",
	[KEY_MAPPEDPATHNAME] = "mappedpathname",
	[KEY_MAPPEDPERMISSION] = "mappedpermission",
	[KEY_FUNCTION] = "function",
	[KEY_SOURCE] = "source",
	[KEY_MODULE] = "module",
	[KEY_KIND] = "kind",
	[KEY_THREAD] = "thread",
	[KEY_CONTEXT] = "context",
	[KEY_POOL] = "pool",
	[KEY_PROCESS] = "process",
	[KEY_CALLER] = "caller",
	[KEY_CALLER_SOURCE] = "caller-source",
	[KEY_HOLDER] = "holder",
	[KEY_TYPE] = "type",
	[KEY_PATH] = "path",
	[KEY_ANY_FUNCTION] = "any-function",
	[KEY_ANY_SOURCE] = "any-source",
	[KEY_ANY_MODULE] = "any-module",
};

static const struct {
	const char *name;
	unsigned classes;
} allocators[] = {
	{ "malloc", 1U << ALLOCATOR_MALLOC },
	{ "mmap", 1U << ALLOCATOR_MMAP },
	{ "unhooked", 1U << ALLOCATOR_UNHOOKED },
	{ "optional", 0 },
	{ "default", 0 },
};

bool rule_set_allocator(policy_rule *rule, const char *allocator, GError **error)
{
	for (size_t i = 0; i < G_N_ELEMENTS(allocators); i++)
		if (g_str_equal(allocator, allocators[i].name)) {
			rule->allocators = allocators[i].classes;
			return true;
		}

	g_autoptr(GString) choices = g_string_new(NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(allocators); i++)
		g_string_append_printf(choices, "%s%s", i ? ", " : "", allocators[i].name);
	g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "unknown allocator \"%s\"; choose from %s",
		    allocator, choices->str);
	return false;
}

/* The kinds are few and fixed, so a pattern that matches none is a mistake. */
static bool check_kind(const pattern *compiled, GError **error)
{
	g_autoptr(pattern_matcher) matcher = pattern_matcher_new();
	g_autoptr(GString) choices = g_string_new(NULL);
	for (memory_kind kind = 0; kind < KIND_COUNT; kind++) {
		const char *name = kind_name(kind);
		if (pattern_match(compiled, matcher, name, strlen(name)) != MATCH_NO)
			return true;
		g_string_append_printf(choices, "%s%s", kind ? ", " : "", name);
	}
	g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "unknown kind \"%s\"; choose from %s",
		    pattern_text(compiled), choices->str);
	return false;
}

bool rule_add_condition(policy_rule *rule, rule_key key, const char *text, size_t line,
			GError **error)
{
	if (!rule->allocators)
		return true;

	g_autoptr(pattern) compiled =
		pattern_new(text, key == KEY_STACKTRACE ? ANCHOR_UNGROUPED : ANCHOR_WHOLE, error);
	if (!compiled) {
		glong characters = g_utf8_strlen(text, -1);
		g_autofree char *start =
			g_utf8_substring(text, 0, MIN(characters, QUOTED_CHARACTERS));
		g_prefix_error(error, "bad %s pattern \"%s%s\": ", rule_key_names[key], start,
			       characters > QUOTED_CHARACTERS ? "..." : "");
		return false;
	}
	if (key == KEY_KIND && !check_kind(compiled, error))
		return false;

	rule->conditions = g_renew(rule_condition, rule->conditions, rule->condition_count + 1);
	rule->conditions[rule->condition_count++] =
		(rule_condition){ key, g_steal_pointer(&compiled), line };
	return true;
}

bool rule_finish(policy_rule *rule, GError **error)
{
	unsigned highest = 0;
	for (const char *at = rule->name; *at; at++)
		highest = MAX(highest, rule_group_reference(at));
	if (!highest || !rule->allocators)
		return true;

	unsigned with_groups = 0;
	for (uint32_t i = 0; i < rule->condition_count; i++)
		if (pattern_group_count(rule->conditions[i].compiled)) {
			rule->naming = &rule->conditions[i];
			with_groups++;
		}
	if (with_groups != 1) {
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT,
			    "$%u needs exactly one pattern with groups, not %u%s", highest,
			    with_groups, with_groups ? "; write (?:...) in the others" : "");
		return false;
	}
	if (highest > pattern_group_count(rule->naming->compiled)) {
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "the %s pattern has no group %u",
			    rule_key_names[rule->naming->key], highest);
		return false;
	}
	return true;
}

bool rule_could_name(const policy_rule *rule, const char *component)
{
	const char *name = rule->name, *after_reference = NULL, *taken_until = NULL;
	while (*name || *component) {
		if (rule_group_reference(name)) {
			after_reference = name += 2;
			taken_until = component;
		} else if (*name == *component) {
			name++;
			component++;
		} else if (after_reference && *taken_until) {
			name = after_reference;
			component = ++taken_until;
		} else {
			return false;
		}
	}
	return true;
}

void rule_clear(policy_rule *rule)
{
	for (uint32_t i = 0; i < rule->condition_count; i++)
		pattern_free(rule->conditions[i].compiled);
	g_free(rule->conditions);
	g_free(rule->name);
	g_free(rule->remark);
}
