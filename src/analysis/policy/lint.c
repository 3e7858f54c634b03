#include "analysis/policy/lint.h"

#include "analysis/policy/hiding.h"
#include "base/intern.h"
#include "classic/rows.h"
#include "policy/literals.h"

enum {
	LEFTOVER_DEPTH = 3,
};

/*
 * Tells whether the pattern has a | outside all groups, after an alternative that does not end in
 * ".*". In a stacktrace rule such an alternative matches as a prefix, which is seldom meant.
 */
static bool has_open_alternative(const pattern *compiled)
{
	const char *previous = "", *before_that = "";
	int depth = 0;
	for (const char *at = pattern_expression(compiled); *at; at += pattern_token_length(at)) {
		depth += (*at == '(') - (*at == ')');
		if (*at == '|' && depth == 0 && !(*before_that == '.' && *previous == '*'))
			return true;
		before_that = previous;
		previous = at;
	}
	return false;
}

static void lint_rule(GPtrArray *findings, const policy *rules, const policy_rule *rule,
		      uint32_t hidden_by)
{
	const char *path = policy_path(rules);
	char *remark = policy_describe_remark(rules, rule);
	if (remark)
		g_ptr_array_add(findings, remark);
	if (rule->needs_sharing)
		g_ptr_array_add(findings,
				g_strdup_printf("%s:%zu: rule \"%s\": it never matches, as dumps "
						"hold no page frames for sharedwith",
						path, rule->line, rule->name));
	if (hidden_by != RULE_NONE) {
		const policy_rule *earlier = policy_rule_at(rules, hidden_by);
		g_ptr_array_add(findings,
				g_strdup_printf("%s:%zu: rule \"%s\": it never matches, as rule "
						"\"%s\" on line %zu takes all that it would",
						path, rule->line, rule->name, earlier->name,
						earlier->line));
	}
	for (uint32_t i = 0; i < rule->condition_count; i++) {
		const rule_condition *condition = &rule->conditions[i];
		if (condition->key == KEY_STACKTRACE && has_open_alternative(condition->compiled))
			g_ptr_array_add(
				findings,
				g_strdup_printf("%s:%zu: rule \"%s\": in stacktrace, a|b takes any "
						"stack that starts with a; write (a|b) or a.*|b",
						path, condition->line, rule->name));
	}
}

static int compare_findings(const void *a, const void *b, void *path)
{
	size_t skipped = strlen(path) + 1;
	uint64_t left = g_ascii_strtoull(*(char *const *)a + skipped, NULL, 10);
	uint64_t right = g_ascii_strtoull(*(char *const *)b + skipped, NULL, 10);
	return (left > right) - (left < right);
}

GPtrArray *policy_lint(const policy *rules)
{
	GPtrArray *findings = g_ptr_array_new_with_free_func(g_free);
	for (const char *const *problem = policy_problems(rules); *problem; problem++)
		g_ptr_array_add(findings, g_strdup(*problem));
	g_autofree uint32_t *hidden_by = policy_find_hidden(rules);
	for (uint32_t i = 0; i < policy_rule_count(rules); i++)
		lint_rule(findings, rules, policy_rule_at(rules, i), hidden_by[i]);
	g_ptr_array_sort_with_data(findings, compare_findings, (char *)policy_path(rules));
	return findings;
}

void policy_fit_free(policy_fit *fit)
{
	g_ptr_array_unref(fit->idle_rules);
	g_clear_pointer(&fit->leftovers, group_free);
	g_free(fit);
}

static const policy_rule *find_catch_all(const policy *rules)
{
	const policy_rule *last = NULL;
	for (uint32_t i = 0; i < policy_rule_count(rules); i++) {
		const policy_rule *rule = policy_rule_at(rules, i);
		bool is_open = rule_can_match(rule) && !rule->naming &&
			       rule->allocators & 1U << ALLOCATOR_MALLOC;
		for (uint32_t k = 0; k < rule->condition_count; k++)
			is_open &= g_strv_contains((const char *[]){ ".*", ".+", NULL },
						   pattern_text(rule->conditions[k].compiled));
		if (is_open)
			last = rule;
	}
	return last;
}

static char *describe_stack(run_profile *profile, uint32_t index)
{
	const bucket_facts *facts = profile_facts(profile, index);
	call_stack stack = profile_stack(profile, index);
	GString *text = g_string_new(facts->function);
	for (uint32_t depth = facts->owner.depth + 1;
	     depth < MIN(stack.depth, facts->owner.depth + LEFTOVER_DEPTH); depth++)
		g_string_append_printf(text, " < %s", call_stack_symbol(stack, depth)->name);
	return g_string_free(text, FALSE);
}

static const char *label_leftover(void *data, dimension by G_GNUC_UNUSED,
				  const memory_ledger *ledger, const ledger_entry *entry)
{
	policy_fit *fit = data;
	if (!entry->resident_bytes || !profile_facts(ledger->profile, entry->bucket)->function)
		return NULL;
	fit->stack_bytes += entry->resident_bytes;
	if (entry->verdict.rule != RULE_NONE &&
	    policy_rule_at(fit->rules, entry->verdict.rule) != fit->catch_all)
		return NULL;
	g_autofree char *frames = describe_stack(ledger->profile, entry->bucket);
	return intern(frames);
}

static bool try_dump(policy_fit *fit, bool *is_used, run_profile *profile, const policy *rules,
		     size_t index, GError **error)
{
	g_autoptr(dump) loaded = profile_load_dump(profile, index, error);
	if (!loaded)
		return false;
	g_autoptr(memory_ledger) ledger = classic_rows_build(profile, loaded, rules);
	if (!classic_rows_classify(ledger, rules, error))
		return false;
	for (size_t i = 0; i < ledger->entries->len; i++)
		if (ledger_entry_at(ledger, i)->verdict.rule != RULE_NONE)
			is_used[ledger_entry_at(ledger, i)->verdict.rule] = true;
	if (index == profile_run(profile)->chosen)
		fit->leftovers = query_group(
			ledger, &(query){ VALUE_RESIDENT, NESTING(DIMENSION_STACK), KINDS_ALL,
					  .label = label_leftover, .data = fit });
	return true;
}

policy_fit *policy_fit_measure(run_profile *profile, const policy *rules,
			       void (*progress)(const char *what, size_t done, size_t total),
			       GError **error)
{
	g_autoptr(policy_fit) fit = g_new0(policy_fit, 1);
	fit->idle_rules = g_ptr_array_new();
	fit->catch_all = find_catch_all(rules);
	fit->rules = rules;

	g_autofree bool *is_used = g_new0(bool, policy_rule_count(rules));
	size_t dump_count = profile_run(profile)->dumps->len;
	for (size_t i = 0; i < dump_count; i++) {
		if (!try_dump(fit, is_used, profile, rules, i, error))
			return NULL;
		progress("reading dumps", i + 1, dump_count);
	}
	for (uint32_t i = 0; i < policy_rule_count(rules); i++) {
		const policy_rule *rule = policy_rule_at(rules, i);
		if (!is_used[i] && rule_can_match(rule) && rule != fit->catch_all)
			g_ptr_array_add(fit->idle_rules, (policy_rule *)rule);
	}
	return g_steal_pointer(&fit);
}
