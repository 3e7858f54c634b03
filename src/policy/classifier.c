/*
 * Keys that look at one name at a time are worked out once for each distinct name, for all rules
 * together; a subject then only marks the tests that its names pass. Keys that look at the joined
 * stack are run last, and only where the rest of the rule holds.
 */
#include "policy/classifier.h"

#include "base/error.h"
#include "base/intern.h"
#include "policy/name_set.h"
#include "policy/stack_set.h"

#include <string.h>

/* One condition of a rule. */
typedef struct {
	const rule_condition *condition;
	const policy_rule *rule;
	stack_set *stacks; /* NULL unless its key is joined. */
	prefilter_need need;
	const uint64_t *marks;
	uint64_t passed_by; /* The last subject that passed it, */
	const char *text;   /* and the innermost name with which it did. */
} test;

typedef struct {
	uint32_t index; /* In the policy. */
	uint32_t first_test, end_test;
	/*
	 * Those of the first test, if its key is joined. They rule out most subjects at a glance.
	 */
	const uint64_t *marks;
	uint64_t needed_marks;
	unsigned allocators;
	const char *component; /* NULL if it depends on the match. */
} active_rule;

/* A stretch of classifier.frame_matches. */
typedef struct {
	uint32_t first, count;
	bool known;
} match_range;

struct classifier {
	const policy *rules;
	const symbol *frames;
	pattern_matcher *matcher;
	GArray *active; /* active_rule */
	GArray *tests;
	GArray *joined_tests;          /* Copies of those whose keys are joined. */
	name_set *names[KEY_COUNT];    /* NULL for a key that is joined or unused. */
	stack_set *stacks[JOIN_COUNT]; /* Likewise NULL if unused. */
	match_range *by_symbol;        /* NULL with no any- key. */
	GPtrArray *frame_matches;      /* The name_matches of the any- keys that are not empty. */
	uint64_t subject;
	GString *scratch;
};

static test *test_at(const classifier *matcher, uint32_t index)
{
	return &g_array_index(matcher->tests, test, index);
}

static void add_test(classifier *matcher, const policy_rule *rule, const rule_condition *condition,
		     size_t frame_count)
{
	test added = { .condition = condition, .rule = rule };
	rule_key key = condition->key;
	if (rule_key_is_joined(key)) {
		stack_join join = key == KEY_STACKSOURCEFILE ? JOIN_SOURCES : JOIN_FUNCTIONS;
		stack_set **stacks = &matcher->stacks[join];
		if (!*stacks)
			*stacks = stack_set_new(join, matcher->frames, frame_count);
		added.stacks = *stacks;
		added.marks = stack_set_marks(*stacks);
		added.need = stack_set_add(*stacks, condition->compiled);
		g_array_append_val(matcher->joined_tests, added);
	} else {
		if (!matcher->names[key])
			matcher->names[key] = name_set_new(matcher->matcher);
		name_set_add(matcher->names[key], condition->compiled, matcher->tests->len);
	}
	if (key >= KEY_ANY_FUNCTION && !matcher->by_symbol)
		matcher->by_symbol = g_new0(match_range, frame_count);
	g_array_append_val(matcher->tests, added);
}

static void add_rule(classifier *matcher, uint32_t index, size_t frame_count)
{
	const policy_rule *rule = policy_rule_at(matcher->rules, index);
	active_rule added = {
		.index = index,
		.first_test = matcher->tests->len,
		.end_test = matcher->tests->len + rule->condition_count,
		.allocators = rule->allocators,
		.component = rule->naming ? NULL : intern(rule->name),
	};
	for (int joined = false; joined <= true; joined++)
		for (uint32_t i = 0; i < rule->condition_count; i++)
			if (rule_key_is_joined(rule->conditions[i].key) == joined)
				add_test(matcher, rule, &rule->conditions[i], frame_count);
	const test *first = rule->condition_count ? test_at(matcher, added.first_test) : NULL;
	if (first && first->stacks) {
		added.marks = &first->marks[first->need.word];
		added.needed_marks = first->need.bits;
	}
	g_array_append_val(matcher->active, added);
}

classifier *classifier_new(const policy *rules, classifier_feed feed, const symbol *frames,
			   size_t frame_count)
{
	classifier *matcher = g_new(classifier, 1);
	*matcher = (classifier){
		.rules = rules,
		.frames = frames,
		.matcher = pattern_matcher_new(),
		.active = g_array_new(FALSE, FALSE, sizeof(active_rule)),
		.tests = g_array_new(FALSE, FALSE, sizeof(test)),
		.joined_tests = g_array_new(FALSE, FALSE, sizeof(test)),
		.frame_matches = g_ptr_array_new(),
		.scratch = g_string_new(NULL),
	};
	bool without_reserved = feed == FEED_LEDGER && policy_is_classic(rules);
	for (uint32_t i = 0; i < policy_rule_count(rules); i++) {
		const policy_rule *rule = policy_rule_at(rules, i);
		if (rule_can_match(rule) &&
		    !(without_reserved && policy_name_is_reserved(rule->name)))
			add_rule(matcher, i, frame_count);
	}
	return matcher;
}

void classifier_free(classifier *matcher)
{
	if (!matcher)
		return;
	for (rule_key key = 0; key < KEY_COUNT; key++)
		name_set_free(matcher->names[key]);
	for (stack_join join = 0; join < JOIN_COUNT; join++)
		stack_set_free(matcher->stacks[join]);
	pattern_matcher_free(matcher->matcher);
	g_array_unref(matcher->active);
	g_array_unref(matcher->tests);
	g_array_unref(matcher->joined_tests);
	g_ptr_array_unref(matcher->frame_matches);
	g_string_free(matcher->scratch, TRUE);
	g_free(matcher->by_symbol);
	g_free(matcher);
}

static bool fail_over_limit(const classifier *matcher, const test *failed, GError **error)
{
	g_set_error(
		error, DMPROF_ERROR, ERROR_INPUT,
		"%s:%zu: rule \"%s\": the %s pattern ran out of its match limit; make it backtrack less",
		policy_path(matcher->rules), failed->condition->line, failed->rule->name,
		rule_key_names[failed->condition->key]);
	return false;
}

/* NULL if the name passes no test. */
static const name_matches *match_name(classifier *matcher, rule_key key, const char *name)
{
	if (!name || !matcher->names[key])
		return NULL;
	const name_matches *matches = name_set_match(matcher->names[key], name);
	return matches->count ? matches : NULL;
}

static bool mark_passed(classifier *matcher, const name_matches *matches, GError **error)
{
	if (matches->over_limit)
		return fail_over_limit(matcher, test_at(matcher, matches->tags[matches->count - 1]),
				       error);
	for (uint32_t i = 0; i < matches->count; i++) {
		test *passed = test_at(matcher, matches->tags[i]);
		if (passed->passed_by != matcher->subject) {
			passed->passed_by = matcher->subject;
			passed->text = matches->text;
		}
	}
	return true;
}

static const char *source_without_line(classifier *matcher, const char *source)
{
	const char *colon = source ? strrchr(source, ':') : NULL;
	if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")])
		return source;
	g_string_truncate(matcher->scratch, 0);
	return g_string_append_len(matcher->scratch, source, colon - source)->str;
}

const char *classifier_subject_value(const classifier_subject *subject, rule_key key)
{
	const char *values[KEY_COUNT] = {
		[KEY_TYPEINFO] = subject->typeinfo,
		[KEY_MAPPEDPATHNAME] = subject->mapped_path,
		[KEY_MAPPEDPERMISSION] = subject->mapped_permission,
		[KEY_FUNCTION] = subject->function,
		[KEY_SOURCE] = subject->source,
		[KEY_MODULE] = subject->module,
		[KEY_KIND] = kind_name(subject->kind),
		[KEY_THREAD] = subject->thread,
		[KEY_CONTEXT] = subject->context,
		[KEY_POOL] = subject->pool,
		[KEY_PROCESS] = subject->process,
		[KEY_CALLER] = subject->caller,
		[KEY_CALLER_SOURCE] = subject->caller_path,
		[KEY_HOLDER] = subject->holder,
		[KEY_TYPE] = subject->type,
		[KEY_PATH] = subject->path,
	};
	return values[key];
}

static bool mark_properties(classifier *matcher, const classifier_subject *subject, GError **error)
{
	for (rule_key key = KEY_TYPEINFO; key < KEY_ANY_FUNCTION; key++) {
		if (!matcher->names[key])
			continue;
		const char *value = classifier_subject_value(subject, key);
		const name_matches *matches =
			match_name(matcher, key,
				   key == KEY_SOURCE ? source_without_line(matcher, value) : value);
		if (matches && !mark_passed(matcher, matches, error))
			return false;
	}
	return true;
}

static void add_frame_matches(classifier *matcher, rule_key key, const char *name)
{
	const name_matches *matches = match_name(matcher, key, name);
	if (matches)
		g_ptr_array_add(matcher->frame_matches, (gpointer)matches);
}

static match_range match_symbol(classifier *matcher, const symbol *address)
{
	uint32_t first = matcher->frame_matches->len;
	add_frame_matches(matcher, KEY_ANY_MODULE, address->module);
	for (uint32_t i = 0; i < address->frame_count; i++) {
		add_frame_matches(matcher, KEY_ANY_FUNCTION, address->frames[i].function);
		add_frame_matches(matcher, KEY_ANY_SOURCE, address->frames[i].source);
	}
	return (match_range){ first, matcher->frame_matches->len - first, true };
}

static inline match_range symbol_matches(classifier *matcher, uint32_t index)
{
	match_range *range = &matcher->by_symbol[index];
	if (!range->known)
		*range = match_symbol(matcher, &matcher->frames[index]);
	return *range;
}

static void select_stack(classifier *matcher, const uint32_t *frames, uint32_t depth)
{
	for (stack_join join = 0; join < JOIN_COUNT; join++)
		if (matcher->stacks[join])
			stack_set_select(matcher->stacks[join], frames, depth);
}

bool classifier_ignores_stack(classifier *matcher, const uint32_t *frames, uint32_t depth)
{
	for (uint32_t i = 0; matcher->by_symbol && i < depth; i++)
		if (symbol_matches(matcher, frames[i]).count > 0)
			return false;
	select_stack(matcher, frames, depth);
	for (guint i = 0; i < matcher->joined_tests->len; i++) {
		const test *tried = &g_array_index(matcher->joined_tests, test, i);
		if (prefilter_passes(tried->need, tried->marks))
			return false;
	}
	return true;
}

static bool mark_frames(classifier *matcher, const classifier_subject *subject, GError **error)
{
	for (uint32_t i = 0; matcher->by_symbol && i < subject->depth; i++) {
		match_range range = symbol_matches(matcher, subject->frames[i]);
		for (uint32_t j = range.first; j < range.first + range.count; j++)
			if (!mark_passed(matcher, matcher->frame_matches->pdata[j], error))
				return false;
	}
	return true;
}

static match_result run_test(classifier *matcher, const test *tried)
{
	if (!tried->stacks)
		return tried->passed_by == matcher->subject ? MATCH_YES : MATCH_NO;
	if (!prefilter_passes(tried->need, tried->marks))
		return MATCH_NO;
	const pattern *compiled = tried->condition->compiled;
	if (g_str_equal(pattern_text(compiled), ".*"))
		return MATCH_YES;
	const GString *text = stack_set_text(tried->stacks);
	return pattern_test(compiled, matcher->matcher, text->str, text->len);
}

static match_result try_rule(classifier *matcher, const active_rule *rule, GError **error)
{
	for (uint32_t i = rule->first_test; i < rule->end_test; i++) {
		const test *tried = test_at(matcher, i);
		match_result result = run_test(matcher, tried);
		if (result == MATCH_OVER_LIMIT)
			fail_over_limit(matcher, tried, error);
		if (result != MATCH_YES)
			return result;
	}
	return MATCH_YES;
}

/* Fills in the $N of a rule that has just matched. NULL if that gives no usable name. */
static const char *expand_name(classifier *matcher, const active_rule *rule)
{
	const test *naming = test_at(matcher, rule->first_test);
	while (naming->condition != naming->rule->naming)
		naming++;
	const char *text = naming->stacks ? stack_set_text(naming->stacks)->str : naming->text;
	pattern_match(naming->condition->compiled, matcher->matcher, text, strlen(text));

	GString *name = g_string_truncate(matcher->scratch, 0);
	for (const char *at = naming->rule->name; *at; at++)
		if (rule_group_reference(at))
			pattern_append_group(matcher->matcher, text, rule_group_reference(at++),
					     name);
		else
			g_string_append_c(name, *at);

	bool is_taken = policy_is_classic(matcher->rules) ? policy_name_is_reserved(name->str)
							  : policy_name_is_fixed_column(name->str);
	return name->len && !is_taken ? intern(name->str) : NULL;
}

bool classifier_apply(classifier *matcher, const classifier_subject *subject,
		      classifier_verdict *verdict, GError **error)
{
	*verdict = (classifier_verdict){ 0 };
	matcher->subject++;
	if (!mark_properties(matcher, subject, error) || !mark_frames(matcher, subject, error))
		return false;
	select_stack(matcher, subject->frames, subject->depth);

	for (guint i = 0; i < matcher->active->len; i++) {
		const active_rule *rule = &g_array_index(matcher->active, active_rule, i);
		if ((rule->marks && rule->needed_marks & ~*rule->marks) ||
		    !(rule->allocators & 1U << subject->allocator))
			continue;
		match_result result = try_rule(matcher, rule, error);
		if (result == MATCH_OVER_LIMIT)
			return false;
		if (result == MATCH_NO)
			continue;
		const char *component =
			rule->component ? rule->component : expand_name(matcher, rule);
		if (component) {
			*verdict = (classifier_verdict){ component, rule->index };
			break;
		}
	}
	return true;
}
