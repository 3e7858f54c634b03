#include "analysis/policy/hiding.h"

#include "analysis/policy/subsumption.h"
#include "policy/prefilter.h"

typedef struct {
	subsumption_facts facts;
	bool always_holds;
	unsigned kinds; /* Those that a kind pattern matches. */
	/* Most pairs are told apart by these, without running a pattern. */
	prefilter_need need;
	uint64_t outline_marks[PREFILTER_WORD_LIMIT];
} studied_condition;

typedef struct {
	const policy_rule *rule;
	studied_condition *conditions;
	bool can_hide;
	bool is_named_by_value; /* It is passed over only for a value that cannot be a name. */
} studied_rule;

static const char *const unusable_names[] = { "", "second", "total" };

static bool matches(const rule_condition *condition, pattern_matcher *matcher, const char *text)
{
	return pattern_test(condition->compiled, matcher, text, strlen(text)) != MATCH_NO;
}

static void study_condition(studied_condition *studied, const rule_condition *condition,
			    prefilter *filter, pattern_matcher *matcher)
{
	studied->facts = subsumption_analyze(condition, matcher);
	studied->need = prefilter_add(filter, condition->compiled);
	for (memory_kind kind = 0; condition->key == KEY_KIND && kind < KIND_COUNT; kind++)
		if (matches(condition, matcher, kind_name(kind)))
			studied->kinds |= KINDS(kind);
	/* Other keys fail where the memory has no such value. */
	studied->always_holds = studied->kinds == KINDS_ALL ||
				(rule_key_is_joined(condition->key) && studied->facts.matches_all);
}

static bool may_be_passed_over(const policy *rules, const policy_rule *rule)
{
	if (policy_is_classic(rules))
		return rule->naming || policy_name_is_reserved(rule->name);
	for (size_t i = 0; rule->naming && i < G_N_ELEMENTS(unusable_names); i++)
		if (rule_could_name(rule, unusable_names[i]))
			return true;
	return false;
}

static studied_rule study_rule(const policy *rules, const policy_rule *rule, prefilter *filter,
			       pattern_matcher *matcher)
{
	studied_rule studied = { .rule = rule,
				 .conditions = g_new0(studied_condition, rule->condition_count) };
	for (uint32_t i = 0; i < rule->condition_count; i++)
		study_condition(&studied.conditions[i], &rule->conditions[i], filter, matcher);
	studied.is_named_by_value = !policy_is_classic(rules) && rule->naming &&
				    g_str_equal(rule->name, "$1") &&
				    rule->naming->key < KEY_ANY_FUNCTION &&
				    g_strv_contains((const char *[]){ "(.+)", "(.*)", NULL },
						    pattern_text(rule->naming->compiled));
	studied.can_hide = rule_can_match(rule) &&
			   (studied.is_named_by_value || !may_be_passed_over(rules, rule));
	return studied;
}

/* Whether wide is tried on any text that narrow is. A binary has a module, but no frames. */
static bool sees_same_text(rule_key wide, rule_key narrow)
{
	return wide == narrow || (wide <= KEY_STACKFUNCTION && narrow <= KEY_STACKFUNCTION) ||
	       (wide == KEY_ANY_FUNCTION && narrow == KEY_FUNCTION) ||
	       (wide == KEY_ANY_SOURCE && narrow == KEY_SOURCE);
}

static bool implies(const studied_condition *narrow, const studied_condition *wide,
		    pattern_matcher *matcher)
{
	const rule_condition *condition = wide->facts.condition;
	if (!sees_same_text(condition->key, narrow->facts.condition->key))
		return false;
	if (condition->key == KEY_KIND)
		return !(narrow->kinds & ~wide->kinds);
	return (prefilter_passes(wide->need, narrow->outline_marks) ||
		g_str_equal(pattern_text(condition->compiled),
			    pattern_text(narrow->facts.condition->compiled))) &&
	       subsumption_holds(&wide->facts, &narrow->facts, matcher);
}

static bool gives_usable_names(const rule_condition *condition, pattern_matcher *matcher)
{
	for (size_t i = 0; i < G_N_ELEMENTS(unusable_names); i++)
		if (matches(condition, matcher, unusable_names[i]))
			return false;
	return true;
}

static bool hides(const studied_rule *earlier, const studied_rule *later, pattern_matcher *matcher)
{
	if (!earlier->can_hide || later->rule->allocators & ~earlier->rule->allocators)
		return false;
	for (uint32_t i = 0; i < earlier->rule->condition_count; i++) {
		bool gives_name = earlier->is_named_by_value &&
				  earlier->rule->naming == &earlier->rule->conditions[i];
		bool holds = earlier->conditions[i].always_holds && !gives_name;
		for (uint32_t k = 0; !holds && k < later->rule->condition_count; k++)
			holds = implies(&later->conditions[k], &earlier->conditions[i], matcher) &&
				(!gives_name ||
				 gives_usable_names(&later->rule->conditions[k], matcher));
		if (!holds)
			return false;
	}
	return true;
}

uint32_t *policy_find_hidden(const policy *rules)
{
	g_autoptr(pattern_matcher) matcher = pattern_matcher_new();
	prefilter *filter = prefilter_new();
	uint32_t count = policy_rule_count(rules), *hidden_by = g_new(uint32_t, count);
	g_autofree studied_rule *all = g_new(studied_rule, count);
	for (uint32_t i = 0; i < count; i++)
		all[i] = study_rule(rules, policy_rule_at(rules, i), filter, matcher);

	for (uint32_t i = 0; i < count; i++) {
		for (uint32_t k = 0; k < all[i].rule->condition_count; k++)
			prefilter_scan(filter, all[i].conditions[k].facts.outlines->pdata[0],
				       all[i].conditions[k].outline_marks);
		hidden_by[i] = RULE_NONE;
		for (uint32_t earlier = 0;
		     rule_can_match(all[i].rule) && earlier < i && hidden_by[i] == RULE_NONE;
		     earlier++)
			if (hides(&all[earlier], &all[i], matcher))
				hidden_by[i] = earlier;
	}

	for (uint32_t i = 0; i < count; i++) {
		for (uint32_t k = 0; k < all[i].rule->condition_count; k++)
			subsumption_facts_clear(&all[i].conditions[k].facts);
		g_free(all[i].conditions);
	}
	prefilter_free(filter);
	return hidden_by;
}
