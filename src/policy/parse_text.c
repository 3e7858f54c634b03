/* POLICY_DEEP_1 and _2: a rule on each line. */
#include "policy/parse.h"

#include "base/cursor.h"
#include "base/error.h"

static bool parse_version(cursor *at, bool *has_allocators, GError **error)
{
	slice version = cursor_rest(at);
	*has_allocators = slice_is(version, "POLICY_DEEP_2");
	return *has_allocators || slice_is(version, "POLICY_DEEP_1") ||
	       cursor_fail_expected(at, "POLICY_DEEP_1 or POLICY_DEEP_2", version, error);
}

/* No function's name has a word that starts as a comment does, so a pattern seldom means one. */
static const char *find_remark(const char *expression)
{
	/* In PCRE2's extended mode, # does start a comment. */
	bool is_extended = g_regex_match_simple("^\\(\\?[a-zA-Z]*x", expression, 0, 0);
	for (const char *at = expression; *at; at += pattern_token_length(at))
		if (cursor_is_blank(*at) &&
		    ((at[1] == '#' && !is_extended) || g_str_has_prefix(at + 1, "//") ||
		     g_str_has_prefix(at + 1, "/* ") || g_str_has_prefix(at + 1, "; ")))
			return at + 1;
	return NULL;
}

char *policy_describe_remark(const policy *rules, const policy_rule *rule)
{
	if (!rule->remark)
		return NULL;
	return g_strdup_printf(
		"%s:%zu: rule \"%s\": \"%s\" is part of the pattern, so the rule may "
		"match nothing; put a comment on a line of its own, after #",
		rules->path, rule->line, rule->name, rule->remark);
}

/* An error has no file or line; the caller adds those. */
static bool fill_rule(policy_rule *rule, cursor *at, bool has_allocators, GError **error)
{
	g_autofree char *allocator =
		has_allocators ? slice_copy(cursor_word(at)) : g_strdup("malloc");
	if (*allocator && !rule_set_allocator(rule, allocator, error))
		return false;

	slice rest = cursor_rest(at);
	if (slice_is(rest, "default"))
		rule->allocators = 0;
	if (!rule->allocators)
		return true;
	if (!rest.length) {
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "expected %s after the name",
			    has_allocators ? "an allocator and a pattern" : "a pattern");
		return false;
	}

	/* Names are mended in the same way, so bytes that are not UTF-8 still match. */
	g_autofree char *text = g_utf8_make_valid(rest.start, (gssize)rest.length);
	rule->remark = g_strdup(find_remark(text));
	return rule_add_condition(rule, KEY_STACKTRACE, text, at->line, error) &&
	       rule_finish(rule, error);
}

static bool parse_rule(policy *rules, cursor *at, bool has_allocators, GError **error)
{
	g_autofree char *name = slice_copy(cursor_word(at));
	g_autoptr(GError) cause = NULL;
	policy_rule *rule = policy_add_rule(rules, name, at->line, &cause);
	if (!rule || !fill_rule(rule, at, has_allocators, &cause)) {
		if (rule)
			rule->allocators = 0;
		GError *problem = NULL;
		cursor_fail(at, &problem, "rule \"%s\": %s", name, cause->message);
		return policy_tolerate(rules, problem, error);
	}
	if (!rule->naming)
		policy_add_column(rules, name);
	return true;
}

bool policy_parse_text(policy *rules, const char *text, size_t size_bytes, GError **error)
{
	cursor at = cursor_over_memory(rules->path, text, size_bytes);
	bool has_allocators = false;
	rules->is_classic = true;
	for (bool first = true; cursor_next_line(&at); first = false) {
		bool parsed = first && cursor_accept(&at, "heap profile policy:")
				      ? parse_version(&at, &has_allocators, error)
				      : parse_rule(rules, &at, has_allocators, error);
		if (!parsed)
			return false;
	}
	if (!cursor_finish(&at, error))
		return false;
	if (!rules->rules->len)
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "%s:%zu: the policy has no rules",
			    rules->path, MAX(at.line, 1));
	return rules->rules->len > 0;
}
