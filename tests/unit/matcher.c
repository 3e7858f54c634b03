/*
 * The classifier's shortcuts change no result: on seeded random patterns and stacks it agrees with
 * PCRE2's interpreter, run on the joined names with no optimization.
 */
#include "policy/classifier.h"

#include "base/intern.h"
#include "policy/literals.h"
#include "policy/prefilter.h"
#include "unit.h"

#include <jansson.h>
#include <pcre2.h>
#include <string.h>

#define SEEDS 24
#define PATTERNS_PER_SEED 400
#define NAME_COUNT 24
#define STACK_COUNT 60
#define DEEPEST 4

#define PICK(random, table) (table)[g_rand_int_range(random, 0, G_N_ELEMENTS(table))]

/* Few, so that patterns often match. The last are the Kelvin sign, the long s and a bad byte. */
static const char *const syllables[] = { "abc", "abk", "ABC", "bcs", "a",      "c",      "::",  " ",
					 ".",   "|",   "12",  "é",   "\u212a", "\u017f", "\xff" };

/* Syntax that could mislead a reader of patterns. It is often invalid where it lands. */
static const char *const oddities[] = {
	".",
	".*",
	".*?",
	".*+",
	"\\w",
	"\\W",
	"\\s",
	"\\b",
	"\\d",
	"\\1",
	"\\141",
	"\\x61",
	"\\x{62}",
	"\\o{143}",
	"\\N",
	"\\pL",
	"\\p{Ll}",
	"\\g1",
	"\\g{-1}",
	"\\G",
	"\\K",
	"\\A",
	"\\z",
	"\\Z",
	"\\E",
	"\\Qabc\\E",
	"\\Q|abc",
	"\\c|",
	"\\ ",
	"\\|",
	"\\(",
	"^",
	"$",
	"|",
	"|",
	"]",
	"}",
	"{",
	"{a}",
	"[abc]",
	"[^abc]",
	"[]abc]",
	"[^]abc]",
	"[\\]abc]",
	"[|abc(]",
	"[[:alpha:]abc]",
	"[\\Q]abc\\E]",
	"[a[]",
	"(?i)",
	"(?-i)",
	"(?x)",
	"(?s)",
	"(?-s)",
	"(?U)",
	"(?m)",
	"(?#abc)",
	"(?#|)",
	"#abc",
	"(?1)",
	"(*ACCEPT)",
	"(*COMMIT)",
	"(*PRUNE)",
	"(*F)",
	"(?<=abc)",
	"(?<!abc)",
	"(?C1)",
	"()",
};
static const char *const openings[] = { "(",     "(",         "(?:",   "(?i:", "(?x:",
					"(?=",   "(?!",       "(?>",   "(?|",  "(?P<abc>",
					"(?(1)", "(?(?=abc)", "(*nla:" };
static const char *const quantifiers[] = { "?",    "*",      "+",      "??",   "*+",
					   "+?",   "{0}",    "{00,1}", "{1}",  "{2}",
					   "{1,}", "{1}{0}", "{0,2}?", "\\E?", "(?#)?" };

static void append_sequence(GString *text, GRand *random, int nesting)
{
	for (int count = g_rand_int_range(random, 1, 4); count > 0; count--) {
		int choice = g_rand_int_range(random, 0, 10);
		if (choice < 6) {
			g_autofree char *valid = g_utf8_make_valid(PICK(random, syllables), -1);
			g_autofree char *escaped = g_regex_escape_string(valid, -1);
			g_string_append(text, escaped);
		} else if (choice < 8 || nesting == 2) {
			g_string_append(text, PICK(random, oddities));
		} else {
			g_string_append(text, PICK(random, openings));
			append_sequence(text, random, nesting + 1);
			if (g_rand_boolean(random))
				append_sequence(g_string_append_c(text, '|'), random, nesting + 1);
			g_string_append_c(text, ')');
		}
		if (g_rand_int_range(random, 0, 5) == 0)
			g_string_append(text, PICK(random, quantifiers));
	}
}

static char *random_pattern(GRand *random)
{
	static const char *const starts[] = { "", ".*", ".*", ".*", "(?i).*" };
	GString *text = g_string_new(PICK(random, starts));
	append_sequence(text, random, 0);
	return g_string_free(g_string_append(text, g_rand_int_range(random, 0, 4) ? ".*" : ""),
			     FALSE);
}

typedef struct {
	symbol symbols[NAME_COUNT];
	source_frame frames[NAME_COUNT];
	uint32_t stacks[STACK_COUNT][DEEPEST];
} world;

static void make_world(world *made, GRand *random)
{
	for (size_t i = 0; i < NAME_COUNT; i++) {
		g_autoptr(GString) name = g_string_new(NULL);
		for (int count = g_rand_int_range(random, 1, 4); count > 0; count--)
			g_string_append(name, PICK(random, syllables));
		made->frames[i] = (source_frame){ .function = intern(name->str) };
		made->symbols[i] = (symbol){ .name = made->frames[i].function,
					     .frames = &made->frames[i],
					     .frame_count = 1 };
	}
	for (size_t i = 0; i < STACK_COUNT; i++)
		for (size_t j = 0; j < DEEPEST; j++)
			made->stacks[i][j] = (uint32_t)g_rand_int_range(random, 0, NAME_COUNT);
}

static pcre2_code *compile_plainly(const char *text, rule_key key)
{
	uint32_t options = PCRE2_UTF | PCRE2_UCP | PCRE2_DOTALL | PCRE2_ANCHORED |
			   PCRE2_NO_START_OPTIMIZE | PCRE2_NO_AUTO_POSSESS;
	g_autofree char *ended = g_strconcat(text, key == KEY_STACKTRACE ? "\\E\\z" : "", NULL);
	int cause;
	PCRE2_SIZE offset;
	return pcre2_compile((PCRE2_SPTR)ended, PCRE2_ZERO_TERMINATED,
			     options | (key == KEY_STACKTRACE ? 0 : PCRE2_ENDANCHORED), &cause,
			     &offset, NULL);
}

/* The best of PCRE2's results over the texts that the key looks at. */
static int match_plainly(const pcre2_code *code, rule_key key, const world *names,
			 const classifier_subject *subject)
{
	const char *parts[DEEPEST + 1] = { 0 };
	for (uint32_t i = 0; i < subject->depth; i++)
		parts[i] = names->symbols[subject->frames[i]].name;
	g_autofree char *joined = g_strjoinv(" ", (char **)parts);
	const char *whole[] = { joined, NULL };

	pcre2_match_data *groups = pcre2_match_data_create(1, NULL);
	int result = PCRE2_ERROR_NOMATCH;
	for (const char **text = rule_key_is_joined(key) ? whole : parts;
	     *text && result == PCRE2_ERROR_NOMATCH; text++) {
		g_autofree char *valid = g_utf8_make_valid(*text, -1);
		result = pcre2_match(code, (PCRE2_SPTR)valid, PCRE2_ZERO_TERMINATED, 0, 0, groups,
				     NULL);
	}
	pcre2_match_data_free(groups);
	return result;
}

static policy *policy_of(json_t *rules)
{
	json_t *root = json_pack("{ssso}", "version", "DMPROF_POLICY_1", "rules", rules);
	g_autofree char *text = json_dumps(root, 0);
	json_decref(root);
	return policy_parse("p", "p", POLICY_FORMAT_JSON, text, strlen(text), NULL);
}

typedef struct {
	unsigned matches, misses, prefiltered;
} tally;

static void compare(const char *text, rule_key key, const world *names, tally *seen)
{
	g_autoptr(policy) rules =
		policy_of(json_pack("[{ssss}]", "name", "x", rule_key_names[key], text));
	if (!rules)
		return;
	g_autoptr(classifier) matcher =
		classifier_new(rules, FEED_LEDGER, names->symbols, NAME_COUNT);
	g_autoptr(GPtrArray) clauses = literals_required(text);
	seen->prefiltered += clauses->len > 0;

	pcre2_code *code = compile_plainly(text, key);
	ck_assert_msg(code, "%s is not valid", text);
	for (uint32_t i = 0; i < STACK_COUNT; i++) {
		classifier_subject subject = { .frames = names->stacks[i],
					       .depth = i % (DEEPEST + 1) };
		int expected = match_plainly(code, key, names, &subject);
		/* Endless recursion, which the two engines give up on at different points. */
		if (expected < PCRE2_ERROR_NOMATCH)
			break;
		classifier_verdict verdict;
		if (!classifier_apply(matcher, &subject, &verdict, NULL) ||
		    !verdict.component != (expected < 0))
			ck_abort_msg("%s %s: on stack %u, PCRE2 gives %d", rule_key_names[key],
				     text, i, expected);
		++*(verdict.component ? &seen->matches : &seen->misses);
	}
	pcre2_code_free(code);
}

START_TEST(the_classifier_agrees_with_plain_pcre2)
{
	static const rule_key keys[] = { KEY_STACKTRACE, KEY_STACKFUNCTION, KEY_ANY_FUNCTION };
	g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
	world names;
	make_world(&names, random);

	tally seen = { 0 };
	for (int i = 0; i < PATTERNS_PER_SEED; i++) {
		g_autofree char *text = random_pattern(random);
		compare(text, PICK(random, keys), &names, &seen);
	}
	ck_assert_uint_gt(seen.matches, 1000);
	ck_assert_uint_gt(seen.misses, 1000);
	ck_assert_uint_gt(seen.prefiltered, 50);
}
END_TEST

START_TEST(more_rules_than_the_prefilter_has_marks_still_match)
{
	enum {
		COUNT = PREFILTER_WORD_LIMIT * 64
	};
	g_autofree symbol *names = g_new0(symbol, COUNT);
	g_autoptr(GStringChunk) strings = g_string_chunk_new(4096);
	json_t *written = json_array();
	for (int i = 0; i < COUNT; i++) {
		g_autofree char *name = g_strdup_printf("left%d::middle::right%d", i, i);
		names[i].name = g_string_chunk_insert(strings, name);
		json_array_append_new(written,
				      json_pack("{ssso}", "name", "x", "stacktrace",
						json_sprintf(".*left%d:.*middle.*right%d", i, i)));
	}
	g_autoptr(policy) rules = policy_of(written);
	g_autoptr(classifier) matcher = classifier_new(rules, FEED_LEDGER, names, COUNT);
	for (uint32_t i = 0; i < COUNT; i++) {
		classifier_verdict verdict;
		ck_assert(classifier_apply(matcher,
					   &(classifier_subject){ .frames = &i, .depth = 1 },
					   &verdict, NULL));
		ck_assert(verdict.component && verdict.rule == i);
	}
}
END_TEST

/* Agreement alone would also hold if nothing were ever ruled out. */
static const struct {
	const char *expression, *clauses;
} required[] = {
	{ ".*Net::Load.*", "net::load" },
	{ ".*(one|three).*", "one|three" },
	{ "first|.*second", " first|second" },
	{ ".*grow main .*", " main &grow " },
	{ "(?i)(?!.*not)\\w+::pools?[0-9]\\.x+y", "::pool" },
	{ ".*(one|.).*", "" },
};

START_TEST(common_forms_require_literals)
{
	g_autoptr(GPtrArray) clauses = literals_required(required[_i].expression);
	g_autoptr(GString) text = g_string_new(NULL);
	for (guint i = 0; i < clauses->len; i++) {
		const GPtrArray *clause = clauses->pdata[i];
		for (guint j = 0; j < clause->len; j++)
			g_string_append_printf(text, "%s%s",
					       j   ? "|"
					       : i ? "&"
						   : "",
					       (char *)clause->pdata[j]);
	}
	ck_assert_str_eq(text->str, required[_i].clauses);
}
END_TEST

void unit_add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, the_classifier_agrees_with_plain_pcre2, 0, SEEDS);
	tcase_add_test(tests, more_rules_than_the_prefilter_has_marks_still_match);
	unit_add_table(tests, common_forms_require_literals, required);
}
