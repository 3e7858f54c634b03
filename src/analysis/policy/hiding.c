#include "analysis/policy/hiding.h"

/* A rule is passed over where the name that it makes is empty or reserved. */
static bool may_be_passed_over(const policy *rules, const policy_rule *rule)
{
	if (policy_is_classic(rules))
		return rule->naming || policy_name_is_reserved(rule->name);
	return rule->naming && (rule_could_name(rule, "") || rule_could_name(rule, "second") ||
				rule_could_name(rule, "total"));
}

/* Tells whether a condition holds for all the memory that a rule matches. */
static bool is_implied(const rule_condition *condition, const policy_rule *rule)
{
	const char *text = pattern_text(condition->compiled);
	/* Other keys fail where the memory has no such value. */
	if ((condition->key == KEY_KIND || rule_key_is_joined(condition->key)) &&
	    g_str_equal(text, ".*"))
		return true;
	for (uint32_t i = 0; i < rule->condition_count; i++)
		if (rule->conditions[i].key == condition->key &&
		    (g_str_equal(text, ".*") ||
		     g_str_equal(text, pattern_text(rule->conditions[i].compiled))))
			return true;
	return false;
}

static bool hides(const policy_rule *earlier, const policy_rule *later)
{
	for (uint32_t i = 0; i < earlier->condition_count; i++)
		if (!is_implied(&earlier->conditions[i], later))
			return false;
	return !(later->allocators & ~earlier->allocators);
}

uint32_t *policy_find_hidden(const policy *rules)
{
	uint32_t count = policy_rule_count(rules), *hidden_by = g_new(uint32_t, count);
	for (uint32_t i = 0; i < count; i++) {
		const policy_rule *rule = policy_rule_at(rules, i);
		hidden_by[i] = RULE_NONE;
		for (uint32_t k = 0; rule_can_match(rule) && k < i && hidden_by[i] == RULE_NONE;
		     k++) {
			const policy_rule *earlier = policy_rule_at(rules, k);
			if (rule_can_match(earlier) && hides(earlier, rule) &&
			    !may_be_passed_over(rules, earlier))
				hidden_by[i] = k;
		}
	}
	return hidden_by;
}
