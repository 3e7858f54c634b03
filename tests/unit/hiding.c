#include "analysis/policy/hiding.h"
#include "unit.h"

/* Rules are written with ' for ". */
static policy *two_rules(const char *earlier, const char *later)
{
	g_autofree char *text = g_strdup_printf(
		"{'version': 'DMPROF_POLICY_1', 'rules': [{%s%s}, {'name': 'b', %s}]}",
		strstr(earlier, "'name'") ? "" : "'name': 'a', ", earlier, later);
	g_strdelimit(text, "'", '"');
	return policy_parse("t", "t.json", POLICY_FORMAT_JSON, text, strlen(text), NULL);
}

static bool is_hidden(const policy *rules)
{
	g_autofree uint32_t *hidden_by = policy_find_hidden(rules);
	return hidden_by[1] == 0;
}

static const struct {
	bool hides;
	const char *earlier, *later;
} pairs[] = {
	{ true, "'name': 'all'", "'thread': 'x'" },
	{ true, "'stacktrace': '.*'", "'module': 'x'" },
	{ false, "'function': '.*'", "'module': 'x'" },
	{ true, "'function': '(?i)a\\\\b'", "'function': '(?i)a\\\\b', 'pool': 'p'" },
	{ false, "'function': 'a', 'pool': 'p'", "'function': 'a'" },
	{ true, "'function': '.*'", "'function': 'shop::(Cache|Shelf)::\\\\w+'" },
	{ false, "'function': 'shop::.*'", "'function': 'shop::a|other'" },
	{ false, "'stackfunction': 'a|b'", "'stacktrace': 'a|b'" },
	{ false, "'function': 'f.*'", "'any-function': 'f.*'" },
	{ false, "'any-module': 'm'", "'module': 'm'" },
	{ true, "'kind': '.*'", "'module': 'm'" },
	{ false, "'kind': 'heap'", "'kind': 'heap.*'" },
	{ false, "'allocator': 'malloc'", "'function': 'f'" },
	{ false, "'allocator': 'optional'", "'function': 'f'" },
	{ false, "'name': '$1', 'module': 'lib(.*)'", "'module': 'lib(.*)'" },
	{ true, "'name': 'lib-$1', 'module': 'lib(.*)'", "'module': 'lib(.*)'" },
};

START_TEST(pair_is_judged)
{
	g_autoptr(policy) rules = two_rules(pairs[_i].earlier, pairs[_i].later);
	ck_assert_ptr_nonnull(rules);
	ck_assert_int_eq(is_hidden(rules), pairs[_i].hides);
}
END_TEST

static char *random_condition(GRand *generator)
{
	static const char *const keys[] = { "stacktrace", "stackfunction" };
	static const char *const pieces[] = {
		"a",      "b",   "ab",    "abb",   " ",    ".*",   ".*",    ".*",    ".+",
		".",      "|",   "a?",    "b*",    "[ab]", "[^a]", "\\\\w", "\\\\S", "(a|b)",
		"(a|.*)", ".*+", "(?!a)", "\\\\b", "a{2}", "$",    "(.+)?", "(b?)+", "[[:>:]]",
	};
	GString *text = g_string_new(NULL);
	g_string_printf(text, "'%s': '", keys[g_rand_boolean(generator)]);
	for (int count = g_rand_int_range(generator, 1, 4); count > 0; count--)
		g_string_append(text, pieces[g_rand_int_range(generator, 0, G_N_ELEMENTS(pieces))]);
	return g_string_free(g_string_append_c(text, '\''), FALSE);
}

static bool rule_takes(const policy *rules, uint32_t index, pattern_matcher *matcher,
		       const char *text)
{
	return pattern_match(policy_rule_at(rules, index)->conditions[0].compiled, matcher, text,
			     strlen(text)) == MATCH_YES;
}

START_TEST(no_text_gets_past_a_rule_that_hides)
{
	g_autoptr(GRand) generator = g_rand_new_with_seed(_i);
	g_autoptr(pattern_matcher) matcher = pattern_matcher_new();
	int hidden_count = 0;
	for (int round = 0; round < 2000; round++) {
		g_autofree char *earlier = random_condition(generator);
		g_autofree char *later = random_condition(generator);
		g_autoptr(policy) rules = two_rules(earlier, later);
		if (!is_hidden(rules))
			continue;
		hidden_count++;
		/* Every text of up to five of these characters, and some twice. */
		for (unsigned number = 0; number < 1024; number++) {
			char text[6] = "";
			for (unsigned i = 0; i < 5; i++)
				text[i] = "ab "[number >> 2 * i & 3];
			if (rule_takes(rules, 1, matcher, text) &&
			    !rule_takes(rules, 0, matcher, text))
				ck_abort_msg("\"%s\" gets past %s to %s", text, earlier, later);
		}
	}
	ck_assert_int_gt(hidden_count, 30);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	unit_add_table(tests, pair_is_judged, pairs);
	tcase_add_loop_test(tests, no_text_gets_past_a_rule_that_hides, 0, 8);
}
