#include "policy/classifier.h"

#include "unit.h"
#include "written_stack.h"

#include <string.h>

/* rules is the inside of the JSON array, with ' for ". */
static policy *parse(const char *version, const char *rules)
{
	g_autofree char *text =
		g_strdelimit(g_strdup_printf("{'version': '%s', 'components': [], 'rules': [\n%s]}",
					     version, rules),
			     "'", '"');
	g_autoptr(GError) error = NULL;
	policy *parsed = policy_parse("p", "p", POLICY_FORMAT_JSON, text, strlen(text), &error);
	unit_assert_no_error(error);
	return parsed;
}

/* Gives "-" if no rule matches, and NULL for an error. */
static const char *classify(const policy *rules, classifier_feed feed, const char *frames,
			    classifier_subject subject, GError **error)
{
	g_autofree written_stack *stack = written_stack_new(frames);
	g_autoptr(classifier) matcher = classifier_new(rules, feed, stack->symbols, stack->depth);
	subject.frames = stack->frames;
	subject.depth = stack->depth;
	classifier_verdict verdict;
	if (!classifier_apply(matcher, &subject, &verdict, error))
		return NULL;
	return verdict.component ? verdict.component : "-";
}

#define RULE(keys) "{'name': 'x', " keys "}"

static const struct {
	const char *rules, *stack;
	classifier_subject subject;
	const char *component;
} cases[] = {
	{ "{'name': 'a', 'pool': 'p'}, {'name': 'b'}, {'name': 'c'}", "f", { 0 }, "b" },
	{ RULE("'stacktrace': 'f g'"), "f;inlined~g", { 0 }, "x" },
	{ RULE("'stacktrace': 'f'"), "f;g", { 0 }, "-" },
	{ RULE("'stacktrace': 'g'"), "f;g", { 0 }, "-" },
	{ RULE("'stacktrace': 'f|g'"), "foo;g", { 0 }, "x" },
	{ RULE("'stacktrace': 'g|f'"), "foo;g", { 0 }, "-" },
	{ RULE("'stackfunction': 'f|g'"), "foo;g", { 0 }, "-" },
	{ RULE("'stackfunction': 'f|foo g'"), "foo;g", { 0 }, "x" },
	{ RULE("'stacktrace': '.*'"), "", { 0 }, "x" },
	{ RULE("'stacktrace': '.+'"), "", { 0 }, "-" },
	{ RULE("'stacktrace': 'fo{,2}'"), "foo", { 0 }, "x" },
	{ RULE("'stacktrace': 'fo{,2}'"), "fooo", { 0 }, "-" },
	{ RULE("'stacktrace': 'fo{,}'"), "fooo", { 0 }, "x" },
	{ RULE("'stacktrace': 'f\\\\{,2}'"), "f{,2}", { 0 }, "x" },
	{ RULE("'stacktrace': '[][:alpha:]{,2}]+'"), "0", { 0 }, "-" },
	{ RULE("'stacktrace': '\\\\Qf{,2}'"), "f{,2}", { 0 }, "x" },
	{ RULE("'stacktrace': '.*operator new .*'"), "operator new;g", { 0 }, "x" },
	{ RULE("'stacktrace': '.*caf. g'"), "caf\xe9;g", { 0 }, "x" },
	{ RULE("'stacktrace': '(?i).*kelvin'"), "\u212aelvin", { 0 }, "x" },
	{ RULE("'stacksourcefile': 'a.c \\\\?\\\\? b.c'"), "f#a.c;g;i#i.h~h#b.c", { 0 }, "x" },
	{ RULE("'allocator': 'mmap'"), "f", { .allocator = ALLOCATOR_MALLOC }, "-" },
	{ RULE("'allocator': 'mmap'"), "f", { .allocator = ALLOCATOR_MMAP }, "x" },
	{ RULE("'allocator': 'optional'"), "f", { 0 }, "-" },
	{ RULE("'sharedwith': ['others']"), "f", { 0 }, "-" },
	{ RULE("'typeinfo': 'no typeinfo'"), "f", { .typeinfo = "no typeinfo" }, "x" },
	{ RULE("'typeinfo': '.*'"), "f", { 0 }, "-" },
	{ RULE("'mappedpathname': '^$'"), "", { .mapped_path = "" }, "x" },
	{ RULE("'mappedpathname': '/.*'"), "", { .mapped_path = "/a\nb\xff" }, "x" },
	{ RULE("'mappedpermission': '..x.'"), "", { .mapped_permission = "r-xp" }, "x" },
	{ RULE("'kind': 'heap'"), "f", { .kind = KIND_HEAP_SLACK }, "-" },
	{ RULE("'kind': 'heap|heap-slack'"), "f", { .kind = KIND_HEAP_SLACK }, "x" },
	{ RULE("'function': '(?i)КЭШ::\\\\w{4}'"), "f", { .function = "кэш::рост" }, "x" },
	{ RULE("'source': '.*\\\\.c'"), "f", { .source = "/a.c:12" }, "x" },
	{ RULE("'source': 'a:1b'"), "f", { .source = "a:1b" }, "x" },
	{ RULE("'thread': 't', 'context': 'c', 'pool': 'p'"),
	  "f",
	  { .thread = "t", .context = "c", .pool = "p" },
	  "x" },
	{ RULE("'thread': 't', 'context': 'c', 'pool': 'p'"),
	  "f",
	  { .thread = "t", .context = "p", .pool = "c" },
	  "-" },
	{ RULE("'any-function': 'inlined'"), "f;inlined~g", { 0 }, "x" },
	{ RULE("'any-function': 'f g'"), "f;g", { 0 }, "-" },
	{ RULE("'any-source': 'i.h', 'any-module': 'm'"), "f@m;i#i.h~g#g.c", { 0 }, "x" },
	{ "{'name': '$1', 'any-function': '(.*)::.*'}", "f;b::i~c::g;a::h", { 0 }, "b" },
	{ "{'name': '$1', 'any-module': 'lib(.*)'}", "f@app;g@libb;h@liba", { 0 }, "b" },
	{ "{'name': '$2-$1$3$0$', 'module': '(.)(.)(x)?'}", "f", { .module = "ab" }, "b-a$0$" },
	{ "{'name': '$1', 'stackfunction': '.*(f.).*', 'kind': 'heap'}", "f1;f2;g", { 0 }, "f2" },
	{ "{'name': '$9', 'pool': '(.)(.)(.)(.)(.)(.)(.)(.)(.)(.)(.)'}",
	  "",
	  { .pool = "123456789ab" },
	  "9" },
	{ "{'name': '$1', 'module': '(.*)'}, {'name': 'next'}", "f", { .module = "" }, "next" },
	{ "{'name': '$1', 'module': '(.*)'}, {'name': 'next'}",
	  "f",
	  { .module = "total" },
	  "next" },
};

START_TEST(the_first_rule_whose_keys_all_hold_wins)
{
	g_autoptr(policy) rules = parse("DMPROF_POLICY_1", cases[_i].rules);
	ck_assert_pstr_eq(classify(rules, FEED_LEDGER, cases[_i].stack, cases[_i].subject, NULL),
			  cases[_i].component);
}
END_TEST

START_TEST(the_ledger_leaves_out_reserved_components)
{
	const char *written = "{'name': 'other'}, {'name': 'rest'}";
	g_autoptr(policy) classic = parse("POLICY_DEEP_4", written);
	g_autoptr(policy) own = parse("DMPROF_POLICY_1", written);
	classifier_subject subject = { 0 };
	ck_assert_pstr_eq(classify(classic, FEED_CLASSIC_ROWS, "f", subject, NULL), "other");
	ck_assert_pstr_eq(classify(classic, FEED_LEDGER, "f", subject, NULL), "rest");
	ck_assert_pstr_eq(classify(own, FEED_LEDGER, "f", subject, NULL), "other");
}
END_TEST

START_TEST(one_subject_leaves_nothing_for_the_next)
{
	g_autoptr(policy) rules =
		parse("DMPROF_POLICY_1", "{'name': 'a', 'any-function': 'first', 'pool': 'p'},"
					 "{'name': 'b', 'stacktrace': '.*first.*'}, {'name': 'c'}");
	g_autofree written_stack *stack = written_stack_new("first;other");
	g_autoptr(classifier) matcher = classifier_new(rules, FEED_LEDGER, stack->symbols, 2);
	const classifier_subject subjects[] = {
		{ .frames = stack->frames, .depth = 2, .pool = "p" },
		{ .frames = stack->frames, .depth = 1 },
		{ .frames = stack->frames + 1, .depth = 1, .pool = "p" },
	};
	for (uint32_t i = 0; i < G_N_ELEMENTS(subjects); i++) {
		classifier_verdict verdict;
		ck_assert(classifier_apply(matcher, &subjects[i], &verdict, NULL));
		ck_assert_uint_eq(verdict.rule, i);
	}
}
END_TEST

static const char *const limited_keys[] = { "stacktrace", "any-function", "function" };

START_TEST(running_out_of_the_match_limit_names_the_rule)
{
	const char *key = limited_keys[_i],
		   *name = "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!";
	g_autofree char *written = g_strdup_printf(
		"{'name': 'quick', '%s': 'b'},\n{'name': 'slow', '%s': '.*(a|aa)+(a+)+\\\\d'}", key,
		key);
	g_autoptr(policy) rules = parse("DMPROF_POLICY_1", written);
	g_autoptr(GError) error = NULL;
	ck_assert_ptr_null(classify(rules, FEED_LEDGER, name,
				    (classifier_subject){ .function = name }, &error));
	g_autofree char *expected = g_strdup_printf(
		"p:3: rule \"slow\": the %s pattern ran out of its match limit; make it backtrack less",
		key);
	ck_assert_str_eq(error->message, expected);
}
END_TEST

START_TEST(a_long_stack_is_within_the_limits)
{
	g_autoptr(policy) rules = parse("POLICY_DEEP_3", RULE("'stacktrace': '(\\\\w|:| )*main'"));
	g_autofree char *name = g_strnfill(100000, 'f');
	g_autofree char *stack = g_strconcat(name, ";main", NULL);
	ck_assert_pstr_eq(
		classify(rules, FEED_CLASSIC_ROWS, stack, (classifier_subject){ 0 }, NULL), "x");
}
END_TEST

void unit_add_tests(TCase *tests)
{
	unit_add_table(tests, the_first_rule_whose_keys_all_hold_wins, cases);
	tcase_add_test(tests, the_ledger_leaves_out_reserved_components);
	tcase_add_test(tests, one_subject_leaves_nothing_for_the_next);
	unit_add_table(tests, running_out_of_the_match_limit_names_the_rule, limited_keys);
	tcase_add_test(tests, a_long_stack_is_within_the_limits);
}
