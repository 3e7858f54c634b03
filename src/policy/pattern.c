#include "policy/pattern.h"

#include "base/error.h"
#include "policy/literals.h"

#include <pcre2.h>
#include <string.h>

#define OPTIONS                                                                                    \
	(PCRE2_UTF | PCRE2_UCP | PCRE2_DOTALL | PCRE2_DOLLAR_ENDONLY | PCRE2_NEVER_BACKSLASH_C)
#define KEPT_GROUPS 10

/* A search gets its limit anew at each place in the text, so it gets a small one. */
#define SEARCH_MATCH_LIMIT 1000

struct pattern {
	char *text, *expression;
	pcre2_code *code;
	pcre2_code *search; /* Or NULL. */
};

struct pattern_matcher {
	pcre2_match_data *groups;
	pcre2_match_context *limits;
	pcre2_jit_stack *stack;
};

size_t pattern_token_length(const char *text)
{
	if (g_str_has_prefix(text, "\\Q")) {
		const char *end = strstr(text, "\\E");
		return end ? (size_t)(end + 2 - text) : strlen(text);
	}
	if (text[0] == '\\' && text[1])
		return 2;
	if (text[0] != '[')
		return 1;

	const char *at = text + 1;
	at += *at == '^';
	at += *at == ']';
	while (*at && *at != ']') {
		size_t name_length = 0;
		if (g_str_has_prefix(at, "[:"))
			name_length = strspn(at + 2, "^abcdefghijklmnopqrstuvwxyz");
		if (name_length && g_str_has_prefix(at + 2 + name_length, ":]"))
			at += name_length + 4;
		else
			at += *at == '\\' ? pattern_token_length(at) : 1;
	}
	return (size_t)(at - text) + (*at == ']');
}

/* Python reads a{,2} as a{0,2}; PCRE2 before 10.43 reads it as text. */
static char *translate_python(const char *text)
{
	GString *expression = g_string_new(NULL);
	for (size_t length; *text; text += length) {
		length = pattern_token_length(text);
		g_string_append_len(expression, text, (gssize)length);
		if (text[0] == '{' && text[1] == ',' &&
		    text[2 + strspn(text + 2, "0123456789")] == '}')
			g_string_append_c(expression, '0');
	}
	return g_string_free(expression, FALSE);
}

static pcre2_code *compile(const char *expression, uint32_t anchors, GError **error)
{
	int cause;
	PCRE2_SIZE offset;
	pcre2_code *code = pcre2_compile((PCRE2_SPTR)expression, PCRE2_ZERO_TERMINATED,
					 OPTIONS | anchors, &cause, &offset, NULL);
	if (!code) {
		PCRE2_UCHAR message[256];
		pcre2_get_error_message(cause, message, sizeof message);
		g_set_error_literal(error, DMPROF_ERROR, ERROR_INPUT, (const char *)message);
	}
	return code;
}

/*
 * .*REST matches where a search for REST does. A search skips ahead with vector instructions,
 * where .* backs up from the end one character at a time.
 */
static pcre2_code *compile_search(const char *expression)
{
	if (!g_str_has_prefix(expression, ".*") || !literals_is_one_sequence(expression + 2))
		return NULL;
	g_autofree char *ended = g_strconcat(expression + 2, "\\z", NULL);
	pcre2_code *search = compile(ended, 0, NULL);
	if (search)
		pcre2_jit_compile(search, PCRE2_JIT_COMPLETE);
	return search;
}

pattern *pattern_new(const char *text, pattern_anchor anchor, GError **error)
{
	/* Always compiled as written first, as an appended anchor would mend a last backslash. */
	g_autofree char *expression = translate_python(text);
	pcre2_code *code = compile(expression, PCRE2_ANCHORED | PCRE2_ENDANCHORED, error);
	if (code && anchor == ANCHOR_UNGROUPED) {
		g_autofree char *ended = g_strconcat(expression, "\\E\\z", NULL);
		pcre2_code_free(code);
		code = compile(ended, PCRE2_ANCHORED, error);
	}
	if (!code)
		return NULL;

	/*
	 * Without machine code, pcre2_match() interprets the pattern. PCRE2 10.42's machine code
	 * lets an optional (*ACCEPT) escape the end anchor, so it gets no patterns with verbs.
	 */
	if (!strstr(text, "(*"))
		pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);

	pattern *compiled = g_new(pattern, 1);
	compiled->text = g_strdup(text);
	compiled->code = code;
	compiled->search = compile_search(expression);
	compiled->expression = g_steal_pointer(&expression);
	return compiled;
}

void pattern_free(pattern *compiled)
{
	if (!compiled)
		return;
	pcre2_code_free(compiled->code);
	pcre2_code_free(compiled->search);
	g_free(compiled->expression);
	g_free(compiled->text);
	g_free(compiled);
}

const char *pattern_text(const pattern *compiled)
{
	return compiled->text;
}

const char *pattern_expression(const pattern *compiled)
{
	return compiled->expression;
}

uint32_t pattern_group_count(const pattern *compiled)
{
	uint32_t count = 0;
	pcre2_pattern_info(compiled->code, PCRE2_INFO_CAPTURECOUNT, &count);
	return count;
}

pattern_matcher *pattern_matcher_new(void)
{
	pattern_matcher *matcher = g_new(pattern_matcher, 1);
	matcher->groups = pcre2_match_data_create(KEPT_GROUPS, NULL);
	matcher->limits = pcre2_match_context_create(NULL);
	if (!matcher->groups || !matcher->limits)
		g_error("out of memory");
	matcher->stack = pcre2_jit_stack_create(32 << 10, PATTERN_MEMORY_LIMIT_BYTES, NULL);
	pcre2_jit_stack_assign(matcher->limits, NULL, matcher->stack);
	pcre2_set_heap_limit(matcher->limits, PATTERN_MEMORY_LIMIT_BYTES >> 10);
	return matcher;
}

void pattern_matcher_free(pattern_matcher *matcher)
{
	if (!matcher)
		return;
	pcre2_jit_stack_free(matcher->stack);
	pcre2_match_context_free(matcher->limits);
	pcre2_match_data_free(matcher->groups);
	g_free(matcher);
}

static match_result run(const pcre2_code *code, uint32_t limit, pattern_matcher *matcher,
			const char *text, size_t length)
{
	pcre2_set_match_limit(matcher->limits, limit);
	int result = pcre2_match(code, (PCRE2_SPTR)text, length, 0, PCRE2_NO_UTF_CHECK,
				 matcher->groups, matcher->limits);
	if (result >= 0)
		return MATCH_YES;
	return result == PCRE2_ERROR_NOMATCH ? MATCH_NO : MATCH_OVER_LIMIT;
}

match_result pattern_match(const pattern *compiled, pattern_matcher *matcher, const char *text,
			   size_t length)
{
	return run(compiled->code, PATTERN_MATCH_LIMIT, matcher, text, length);
}

match_result pattern_test(const pattern *compiled, pattern_matcher *matcher, const char *text,
			  size_t length)
{
	match_result result = MATCH_OVER_LIMIT;
	if (compiled->search)
		result = run(compiled->search, SEARCH_MATCH_LIMIT, matcher, text, length);
	return result == MATCH_OVER_LIMIT ? pattern_match(compiled, matcher, text, length) : result;
}

void pattern_append_group(const pattern_matcher *matcher, const char *text, unsigned group,
			  GString *into)
{
	PCRE2_SIZE length;
	if (pcre2_substring_length_bynumber(matcher->groups, group, &length) == 0)
		g_string_append_len(into,
				    text + pcre2_get_ovector_pointer(matcher->groups)[2 * group],
				    (gssize)length);
}
