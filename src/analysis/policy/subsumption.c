#include "analysis/policy/subsumption.h"

#include "policy/literals.h"

#include <string.h>

/* Stands for any text that is not empty. It is for private use, so not in \w, \d or \s. */
#define GAP "\xef\xa3\xbf"
#define OUTLINE_LIMIT 128
#define OUTLINE_LIMIT_BYTES 4096

typedef struct {
	const char *at;
	bool is_understood;
} reader;

static GPtrArray *outlines_of(const char *first, const char *second)
{
	GPtrArray *outlines = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(outlines, g_strdup(first));
	if (second)
		g_ptr_array_add(outlines, g_strdup(second));
	return outlines;
}

static bool has_outline(GPtrArray *outlines, const char *text)
{
	return g_ptr_array_find_with_equal_func(outlines, text, g_str_equal, NULL);
}

static void add_outline(reader *in, GPtrArray *outlines, const char *start, const char *end)
{
	g_autofree char *text = g_strconcat(start, end, NULL);
	if (outlines->len == OUTLINE_LIMIT || strlen(text) > OUTLINE_LIMIT_BYTES)
		in->is_understood = false;
	else if (!has_outline(outlines, text))
		g_ptr_array_add(outlines, g_steal_pointer(&text));
}

static GPtrArray *read_alternatives(reader *in);

static GPtrArray *read_group(reader *in)
{
	in->at += g_str_has_prefix(in->at, "(?:") ? 3 : 1;
	GPtrArray *outlines = read_alternatives(in);
	in->at += *in->at == ')';
	return outlines;
}

static GPtrArray *read_atom(reader *in)
{
	const char *start = in->at;
	if (*start == '(')
		return read_group(in);
	bool is_escaped = *start == '\\';
	in->at = is_escaped || *start == '[' ? start + pattern_token_length(start)
					     : g_utf8_next_char(start);
	if (g_str_has_prefix(start, "[[:<") || g_str_has_prefix(start, "[[:>"))
		in->is_understood = false; /* Not classes, but the edges of a word. */
	if (strchr(".[", *start) || (is_escaped && strchr("dswDSW", start[1])))
		return outlines_of(GAP, NULL);
	/* This also refuses what follows the parenthesis of a verb, an option or an assertion. */
	if (is_escaped ? !g_ascii_ispunct(start[1]) : strchr("?*+{^$", *start) != NULL)
		in->is_understood = false;
	g_autofree char *text = g_strndup(start + is_escaped, in->at - start - is_escaped);
	return outlines_of(text, NULL);
}

static GPtrArray *read_repeat(reader *in)
{
	g_autoptr(GPtrArray) outlines = read_atom(in);
	char quantifier = *in->at;
	if (!in->is_understood || !quantifier || !strchr("?*+", quantifier))
		return g_steal_pointer(&outlines);
	in->at += in->at[1] == '?' ? 2 : 1;
	if (quantifier != '?')
		return outlines_of(GAP, quantifier == '*' || has_outline(outlines, "") ? "" : NULL);
	add_outline(in, outlines, "", "");
	return g_steal_pointer(&outlines);
}

static GPtrArray *read_sequence(reader *in)
{
	GPtrArray *starts = outlines_of("", NULL);
	while (in->is_understood && *in->at && !strchr("|)", *in->at)) {
		g_autoptr(GPtrArray) ends = read_repeat(in);
		GPtrArray *longer = g_ptr_array_new_with_free_func(g_free);
		for (size_t i = 0; in->is_understood && i < starts->len * ends->len; i++)
			add_outline(in, longer, starts->pdata[i / ends->len],
				    ends->pdata[i % ends->len]);
		g_ptr_array_unref(starts);
		starts = longer;
	}
	return starts;
}

static GPtrArray *read_alternatives(reader *in)
{
	GPtrArray *outlines = read_sequence(in);
	while (in->is_understood && *in->at == '|') {
		in->at++;
		g_autoptr(GPtrArray) more = read_sequence(in);
		for (size_t i = 0; i < more->len; i++)
			add_outline(in, outlines, more->pdata[i], "");
	}
	return outlines;
}

static bool class_excludes_gap(const char *start, size_t length)
{
	for (size_t i = 1; i < length; i++)
		if (start[i] & 0x80 || (start[i] == '[' && start[i + 1] == ':') ||
		    (start[i] == '\\' && !g_ascii_ispunct(start[++i]) && !strchr("dsw", start[i])))
			return false;
	return start[1] != '^';
}

static bool token_respects_gaps(const char *at, size_t length)
{
	switch (*at) {
	case '.':
		return at[1] == '*' || at[1] == '+';
	case '\\':
		return g_ascii_ispunct(at[1]) || strchr("dsw", at[1]);
	case '[':
		return class_excludes_gap(at, length);
	case '(':
		return at[1] != '*' && (at[1] != '?' || at[2] == ':');
	case '^':
	case '$':
		return false;
	default:
		return !(strchr("?*+}", *at) && at[1] == '+') && !g_str_has_prefix(at, GAP);
	}
}

static bool respects_gaps(const char *expression)
{
	for (size_t length; *expression; expression += length) {
		length = pattern_token_length(expression);
		if (!token_respects_gaps(expression, length))
			return false;
	}
	return true;
}

static bool matches(const rule_condition *condition, pattern_matcher *matcher, const char *text)
{
	return pattern_test(condition->compiled, matcher, text, strlen(text)) == MATCH_YES;
}

static bool may_match_prefixes(const rule_condition *condition)
{
	return condition->key == KEY_STACKTRACE &&
	       !literals_is_one_sequence(pattern_expression(condition->compiled));
}

subsumption_facts subsumption_analyze(const rule_condition *condition, pattern_matcher *matcher)
{
	const char *expression = pattern_expression(condition->compiled);
	reader in = { expression, !may_match_prefixes(condition) };
	subsumption_facts known = { .condition = condition,
				    .outlines = read_alternatives(&in),
				    .respects_gaps = respects_gaps(expression) };
	bool matches_empty = matches(condition, matcher, "");
	if (!in.is_understood) {
		g_ptr_array_unref(known.outlines);
		known.outlines = outlines_of(GAP, matches_empty ? "" : NULL);
	}
	for (size_t i = 0; i < known.outlines->len; i++)
		known.has_gaps |= strstr(known.outlines->pdata[i], GAP) != NULL;
	known.matches_all =
		known.respects_gaps && matches_empty && matches(condition, matcher, GAP);
	return known;
}

void subsumption_facts_clear(subsumption_facts *known)
{
	g_ptr_array_unref(known->outlines);
}

bool subsumption_holds(const subsumption_facts *wide, const subsumption_facts *narrow,
		       pattern_matcher *matcher)
{
	if (g_str_equal(pattern_text(wide->condition->compiled),
			pattern_text(narrow->condition->compiled)) &&
	    (wide->condition->key == KEY_STACKTRACE || !may_match_prefixes(narrow->condition)))
		return true;
	if (narrow->has_gaps && !wide->respects_gaps)
		return false;
	for (size_t i = 0; i < narrow->outlines->len; i++)
		if (!matches(wide->condition, matcher, narrow->outlines->pdata[i]))
			return false;
	return true;
}

bool subsumption_has_open_alternative(const pattern *compiled)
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
