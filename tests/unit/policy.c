#include "policy/policy.h"

#include "base/json_file.h"
#include "unit.h"

#include <string.h>

/* The tests write JSON with ' for ", and text policies with neither. */
static policy *parse(const char *written, GError **error)
{
	bool is_json = strchr(written, '\'') != NULL;
	g_autofree char *text = g_strdelimit(g_strdup(written), "'", '"');
	return policy_parse("p", "p", is_json ? POLICY_FORMAT_JSON : POLICY_FORMAT_TEXT, text,
			    strlen(text), error);
}

/* The columns, then each rule as NAME:LINE:ALLOCATORS KEY=PATTERN... */
static char *describe(const policy *rules)
{
	g_autofree char *columns = g_strjoinv(",", (char **)policy_columns(rules));
	GString *text = g_string_new(columns);
	for (uint32_t i = 0; i < policy_rule_count(rules); i++) {
		const policy_rule *rule = policy_rule_at(rules, i);
		g_string_append_printf(text, "; %s:%zu:%u", rule->name, rule->line,
				       rule->allocators);
		for (uint32_t j = 0; j < rule->condition_count; j++)
			g_string_append_printf(text, " %s=%s",
					       rule_key_names[rule->conditions[j].key],
					       pattern_text(rule->conditions[j].compiled));
	}
	return g_string_free(text, FALSE);
}

#define TEXT_2 "heap profile policy: POLICY_DEEP_2\n"
#define CLASSIC "{'version': 'POLICY_DEEP_3', 'components': ['a'], 'rules': [\n"
#define OWN "{'version': 'DMPROF_POLICY_1', 'rules': [\n"

static const struct {
	const char *text, *description;
} good[] = {
	{ "# note\nb x y\na default\nb z", "b,a; b:2:1 stacktrace=x y; a:3:0; b:4:1 stacktrace=z" },
	{ "heap profile policy: POLICY_DEEP_1\na mmap .*\n", "a; a:2:1 stacktrace=mmap .*" },
	{ TEXT_2 "a mmap x\nb optional (\nc default\nd malloc default\ne unhooked .*\n",
	  "a,b,c,d,e; a:2:2 stacktrace=x; b:3:0; c:4:0; d:5:0; e:6:4 stacktrace=.*" },
	{ "\xef\xbb\xbf# note\r\n\r\nheap  profile\tpolicy: POLICY_DEEP_2 \r\n\ta\tmalloc \tx y \t\r\n",
	  "a; a:4:1 stacktrace=x y" },
	{ "кэш 缓存::.*\n", "кэш; кэш:1:1 stacktrace=缓存::.*" },
	{ "caf\xe9 caf\xe9\n", "caf\xe9; caf\xe9:1:1 stacktrace=caf\xef\xbf\xbd" },
	{ CLASSIC
	  "{'name': 'b', 'stacktrace': '(', 'allocator': 'optional'},\n"
	  "{'name': 'c', 'typeinfo': 't', 'stacktrace': 'default', 'allocator': 'malloc'}]}",
	  "a; b:2:0; c:3:1 typeinfo=t stacktrace=default" },
	{ "\xef\xbb\xbf// it's {\r\n{'rules': [\r\n\r\n\t// caf\xe9\r\n\t{'name': '//'} \r\n],\r\n"
	  "'version': 'DMPROF_POLICY_1'}\r\n// end",
	  "; //:5:7" },
	{ "{'version': 'DMPROF_POLICY_1', 'components': ['second', 'b', 'a', 'b', 'total'], 'rules': []}",
	  "b,a" },
	{ OWN "{'name': 'a\\'],', 'sharedwith': [1, -2.5e3, true, null, {'k': [[]]}]},\n\n"
	      "{'name': 'عربي', 'any-module': 'm', 'kind': 'heap.*'}]}",
	  "; a\"],:2:7; عربي:4:7 any-module=m kind=heap.*" },
};

START_TEST(each_form_loads)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(policy) rules = parse(good[_i].text, &error);
	unit_assert_no_error(error);
	g_autofree char *description = describe(rules);
	ck_assert_str_eq(description, good[_i].description);
}
END_TEST

static const struct {
	const char *text, *message;
} bad[] = {
	{ "", "p:1: the policy has no rules" },
	{ "heap profile policy: POLICY_DEEP_9\n",
	  "p:1: expected POLICY_DEEP_1 or POLICY_DEEP_2, found \"POLICY_DEEP_9\"" },
	{ "a x\nb\n", "p:2: rule \"b\": expected a pattern after the name" },
	{ TEXT_2 "a malloc\n",
	  "p:2: rule \"a\": expected an allocator and a pattern after the name" },
	{ TEXT_2 "\na maloc x\n",
	  "p:3: rule \"a\": unknown allocator \"maloc\"; choose from malloc, mmap, unhooked, optional, default" },
	{ "a (x\n", "p:1: rule \"a\": bad stacktrace pattern \"(x\": missing closing parenthesis" },
	{ "a x\\\n", "p:1: rule \"a\": bad stacktrace pattern \"x\\\": \\ at end of pattern" },
	{ OWN "{'name': 'a'},\n]}", "p:3: bad JSON: unexpected token near ']'" },
	{ OWN "{'name': 'a',\n'name': 'b'}]}",
	  "p:3: bad JSON: duplicate object key near '\"name\"'" },
	{ OWN "{'name': 'a'", "p:2: bad JSON: '}' expected near end of file" },
	{ "\n['a']", "p:2: expected an object, found an array" },
	{ "{'rules': []}", "p:1: \"version\" is missing" },
	{ "{\n'version': 'V'}",
	  "p:2: unknown version \"V\"; choose from POLICY_DEEP_3, POLICY_DEEP_4, DMPROF_POLICY_1" },
	{ "{'version': 'POLICY_DEEP_4', 'rules': []}", "p:1: \"components\" is missing" },
	{ OWN "],\n'components': ['a',\n7]}", "p:4: each of \"components\" must be a name" },
	{ OWN "],\n'rule': []}",
	  "p:3: unknown key \"rule\"; choose from version, components, rules" },
	{ "{'version': 'DMPROF_POLICY_1',\n'rules': {}}", "p:2: \"rules\" must be an array" },
	{ OWN "'a']}", "p:2: each of \"rules\" must be an object" },
	{ OWN "{'kind': 'heap'}]}", "p:2: \"name\" is missing" },
	{ OWN "{'name': ''}]}", "p:2: rule \"\": the name is empty" },
	{ OWN "{'name': 'total'}]}", "p:2: rule \"total\": reports use this name; choose another" },
	{ OWN "{'name': 'a',\n'module': null}]}", "p:3: \"module\" must be a string" },
	{ OWN "// one\n{'name': 'a'},\n{'name': 'b',\n'function': '[x'}]}",
	  "p:5: rule \"b\": bad function pattern \"[x\": missing terminating ] for character class" },
	{ OWN "{'name': 'a', 'allocator': 'new'}]}",
	  "p:2: rule \"a\": unknown allocator \"new\"; choose from malloc, mmap, unhooked, optional, default" },
	{ OWN "{'name': 'a', 'kind': 'hep'}]}",
	  "p:2: rule \"a\": unknown kind \"hep\"; choose from heap, heap-slack, heap-free, heap-other, "
	  "mmap, file, binary, stack, profiler, unknown" },
	{ CLASSIC "{'name': 'a', 'stack': 'x'}]}",
	  "p:2: unknown key \"stack\"; choose from name, allocator, stacktrace, stackfunction, "
	  "stacksourcefile, typeinfo, mappedpathname, mappedpermission, sharedwith" },
	{ CLASSIC "{'name': 'a', 'module': 'x'}]}",
	  "p:2: the key \"module\" needs \"version\": \"DMPROF_POLICY_1\"" },
	{ OWN "{'name': '$1', 'module': 'x'}]}",
	  "p:2: rule \"$1\": $1 needs exactly one pattern with groups, not 0" },
	{ OWN "{'name': '$1', 'module': '(x)', 'pool': '(y)'}]}",
	  "p:2: rule \"$1\": $1 needs exactly one pattern with groups, not 2; write (?:...) in the others" },
	{ OWN "{'name': '$2$1', 'module': '(x)'}]}",
	  "p:2: rule \"$2$1\": the module pattern has no group 2" },
};

START_TEST(a_mistake_is_named_with_its_line)
{
	g_autoptr(GError) error = NULL;
	ck_assert_ptr_null(parse(bad[_i].text, &error));
	ck_assert_str_eq(error->message, bad[_i].message);
}
END_TEST

START_TEST(utf16_is_refused)
{
	g_autoptr(GError) error = NULL;
	ck_assert_ptr_null(policy_parse("p", "p", POLICY_FORMAT_JSON, "\xff\xfe{\0}\0", 6, &error));
	ck_assert_str_eq(error->message, "p:1: found a zero byte; the file must be UTF-8 text");
}
END_TEST

START_TEST(the_rule_limit_is_exact)
{
	g_autoptr(GString) text = g_string_new(NULL);
	for (int i = 0; i < POLICY_RULE_LIMIT; i++)
		g_string_append_printf(text, "r%d default\n", i);
	g_autoptr(GError) error = NULL;
	g_autoptr(policy) rules = parse(text->str, &error);
	unit_assert_no_error(error);
	ck_assert_uint_eq(policy_rule_count(rules), 10000);

	ck_assert_ptr_null(parse(g_string_append(text, "last x\n")->str, &error));
	ck_assert_str_eq(error->message, "p:10001: rule \"last\": past the limit of 10000 rules");
}
END_TEST

START_TEST(a_huge_json_file_is_refused)
{
	g_autofree char *text = g_strnfill(JSON_FILE_LIMIT_BYTES + 1, '\'');
	g_autoptr(GError) error = NULL;
	ck_assert_ptr_null(parse(text, &error));
	ck_assert_str_eq(error->message, "p: larger than the limit of 16 MiB");
}
END_TEST

START_TEST(a_policy_describes_itself)
{
	g_autoptr(policy) own =
		parse(OWN "{'name': 'lib-$1-$2.x', 'module': '(.)(.*)'},"
			  "{'name': 'b', 'sharedwith': []}, {'name': 'c'}, {'name': 'c'}]}",
		      NULL);
	g_autofree char *names = g_strjoinv(",", (char **)policy_rule_names(own));
	ck_assert_str_eq(names, "lib-$1-$2.x,c");
	ck_assert(policy_can_name(own, "lib-a-b.x.x") && !policy_spells_name(own, "lib-a-b.x.x"));
	ck_assert(policy_can_name(own, "c") && policy_spells_name(own, "c"));
	ck_assert(!policy_can_name(own, "lib-a.x") && !policy_can_name(own, "lib-a-b.xy"));
	ck_assert(!policy_is_classic(own) && policy_needs_lines(own));
	ck_assert(!policy_has_unhooked_rules(own));

	g_autoptr(policy) classic = parse(CLASSIC "{'name': 'u', 'allocator': 'unhooked'}]}", NULL);
	ck_assert(policy_is_classic(classic) && !policy_needs_lines(classic));
	ck_assert(policy_has_unhooked_rules(classic) && policy_can_name(classic, "a"));
}
END_TEST

void unit_add_tests(TCase *tests)
{
	unit_add_table(tests, each_form_loads, good);
	unit_add_table(tests, a_mistake_is_named_with_its_line, bad);
	tcase_add_test(tests, utf16_is_refused);
	tcase_add_test(tests, the_rule_limit_is_exact);
	tcase_add_test(tests, a_huge_json_file_is_refused);
	tcase_add_test(tests, a_policy_describes_itself);
}
