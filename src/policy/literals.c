#include "policy/literals.h"

#include <stdint.h>
#include <string.h>

/* A shorter string rules out too little, and more or longer ones add nothing. */
#define SHORTEST_LITERAL 3
#define LONGEST_LITERAL 64
#define MOST_CLAUSES 4

/* An atom that is not one known character. */
#define OPAQUE (-1)

typedef struct {
	const char *at;
	bool lost; /* Met syntax that could change what the rest means. */
} reader;

static GPtrArray *clauses_new(void)
{
	return g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
}

static size_t shortest_length(const GPtrArray *clause)
{
	size_t shortest = SIZE_MAX;
	for (guint i = 0; i < clause->len; i++)
		shortest = MIN(shortest, strlen(clause->pdata[i]));
	return shortest;
}

static int compare_strongest_first(gconstpointer left, gconstpointer right)
{
	return (int)shortest_length(*(GPtrArray *const *)right) -
	       (int)shortest_length(*(GPtrArray *const *)left);
}

/* Makes the characters gathered so far a clause, and starts again. */
static void end_literal(GString *literal, GPtrArray *clauses)
{
	if (literal->len >= SHORTEST_LITERAL) {
		GPtrArray *clause = g_ptr_array_new_with_free_func(g_free);
		g_ptr_array_add(clause, g_strndup(literal->str, LONGEST_LITERAL));
		g_ptr_array_add(clauses, clause);
	}
	g_string_truncate(literal, 0);
}

static void extend_literal(GString *literal, char character, GPtrArray *clauses)
{
	g_string_append_c(literal, g_ascii_tolower(character));
	if (character == ' ') {
		end_literal(literal, clauses);
		g_string_append_c(literal, ' ');
	}
}

static bool skip(reader *in, const char *prefix)
{
	if (!g_str_has_prefix(in->at, prefix))
		return false;
	in->at += strlen(prefix);
	return true;
}

/* After a backslash. */
static int read_escape(reader *in)
{
	char escaped = *in->at;
	in->at += escaped != '\0';
	if (g_ascii_ispunct(escaped) || escaped == ' ')
		return escaped;
	if (g_ascii_isdigit(escaped))
		in->at += strspn(in->at, "0123456789");
	else if (!escaped || !strchr("AbBdDsStwWzZ", escaped))
		in->lost = true;
	return OPAQUE;
}

/* After an opening bracket. */
static void skip_class(reader *in)
{
	skip(in, "^");
	skip(in, "]");
	while (!in->lost && !skip(in, "]")) {
		if (!*in->at || skip(in, "[:"))
			in->lost = true;
		else if (*in->at++ == '\\')
			read_escape(in);
	}
}

typedef enum {
	ONCE,
	REPEATED,
	OPTIONAL,
} quantity;

static quantity read_quantifiers(reader *in)
{
	quantity found = ONCE;
	while (*in->at && strchr("*+?{", *in->at) && !in->lost) {
		bool optional = *in->at != '+';
		if (*in->at++ == '{') {
			size_t digits = strspn(in->at, "0123456789");
			optional = strspn(in->at, "0") == digits;
			in->at += digits;
			if (skip(in, ","))
				in->at += strspn(in->at, "0123456789");
			in->lost = !digits || !skip(in, "}");
		}
		if (!skip(in, "?"))
			skip(in, "+");
		found = MAX(found, optional ? OPTIONAL : REPEATED);
	}
	return found;
}

static GPtrArray *read_alternatives(reader *in, bool at_start);

/* After an opening parenthesis. PCRE2 has bounded the nesting. NULL if nothing is required. */
static GPtrArray *read_group(reader *in)
{
	bool negative = skip(in, "?!") || skip(in, "?<!");
	bool plain = negative || skip(in, "?=") || skip(in, "?<=") || skip(in, "?>");
	if (!plain && skip(in, "?")) {
		in->at += strspn(in->at, "imsU-");
		if (skip(in, ")"))
			return NULL;
		in->lost = !skip(in, ":");
	} else if (*in->at == '*') {
		in->lost = true;
	}

	g_autoptr(GPtrArray) inside = read_alternatives(in, false);
	if (!skip(in, ")"))
		in->lost = true;
	return negative ? NULL : g_steal_pointer(&inside);
}

/* Returns the strongest clause first. */
static GPtrArray *read_sequence(reader *in, bool at_start)
{
	GPtrArray *clauses = clauses_new();
	g_autoptr(GString) literal = g_string_new(at_start ? " " : "");
	while (*in->at && *in->at != '|' && *in->at != ')' && !in->lost) {
		g_autoptr(GPtrArray) group = NULL;
		char first = *in->at++;
		int atom = OPAQUE;
		if (first == '\\')
			atom = read_escape(in);
		else if (first == '[')
			skip_class(in);
		else if (first == '(')
			group = read_group(in);
		else if (strchr("*+?{", first))
			in->lost = true;
		else if (g_ascii_isprint(first) && !strchr(".^$", first))
			atom = (unsigned char)first;

		quantity times = read_quantifiers(in);
		if (atom != OPAQUE && times != OPTIONAL)
			extend_literal(literal, (char)atom, clauses);
		if (atom == OPAQUE || times != ONCE)
			end_literal(literal, clauses);
		if (group && times != OPTIONAL)
			g_ptr_array_extend_and_steal(clauses, g_steal_pointer(&group));
	}
	end_literal(literal, clauses);
	g_ptr_array_sort(clauses, compare_strongest_first);
	g_ptr_array_set_size(clauses, (gint)MIN(clauses->len, MOST_CLAUSES));
	return clauses;
}

/* One of the alternatives must match, so one of their strongest clauses must hold. */
static GPtrArray *read_alternatives(reader *in, bool at_start)
{
	GPtrArray *clauses = read_sequence(in, at_start);
	while (!in->lost && skip(in, "|")) {
		g_autoptr(GPtrArray) other = read_sequence(in, at_start);
		g_ptr_array_set_size(clauses, clauses->len && other->len);
		if (clauses->len)
			g_ptr_array_extend_and_steal(clauses->pdata[0],
						     g_ptr_array_steal_index(other, 0));
	}
	return clauses;
}

GPtrArray *literals_required(const char *expression)
{
	reader in = { .at = expression };
	GPtrArray *clauses = read_alternatives(&in, true);
	if (in.lost || *in.at)
		g_ptr_array_set_size(clauses, 0);
	return clauses;
}

bool literals_is_one_sequence(const char *expression)
{
	reader in = { .at = expression };
	g_ptr_array_unref(read_sequence(&in, true));
	return !in.lost && !*in.at;
}
