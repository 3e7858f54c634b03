#include "policy/sieve.h"

#include "policy/literals.h"

/* The literals form a trie. Index 0 means none, for nodes and for endings. */
typedef struct {
	uint32_t child, sibling;
	uint32_t ending; /* The first of the clauses that a literal ending here satisfies. */
	char character;
} node;

typedef struct {
	uint32_t clause, next;
} ending;

/* Clauses are numbered in order, so a pattern's are a range. */
typedef struct {
	uint32_t first, end;
} clause_range;

struct sieve {
	uint32_t roots[256];
	GArray *nodes, *endings;
	GArray *patterns; /* clause_range */
	GArray *findings; /* Clause numbers, a stretch for each name scanned. */
	GArray *held_in;  /* For each clause, the last text that satisfied it. */
	GArray *found_in; /* For each clause, the last scan that did. */
	uint64_t text, scan;
	GString *padded;
};

sieve *sieve_new(void)
{
	sieve *filter = g_new0(sieve, 1);
	filter->nodes = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(node)), 1);
	filter->endings = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(ending)), 1);
	filter->patterns = g_array_new(FALSE, FALSE, sizeof(clause_range));
	filter->findings = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	filter->held_in = g_array_new(FALSE, TRUE, sizeof(uint64_t));
	filter->found_in = g_array_new(FALSE, TRUE, sizeof(uint64_t));
	filter->padded = g_string_new(NULL);
	return filter;
}

void sieve_free(sieve *filter)
{
	if (!filter)
		return;
	g_array_unref(filter->nodes);
	g_array_unref(filter->endings);
	g_array_unref(filter->patterns);
	g_array_unref(filter->findings);
	g_array_unref(filter->held_in);
	g_array_unref(filter->found_in);
	g_string_free(filter->padded, TRUE);
	g_free(filter);
}

static node *node_at(const sieve *filter, uint32_t index)
{
	return &g_array_index(filter->nodes, node, index);
}

static uint32_t *first_child(sieve *filter, uint32_t parent, char character)
{
	return parent ? &node_at(filter, parent)->child : &filter->roots[(unsigned char)character];
}

static uint32_t find_child(sieve *filter, uint32_t parent, char character)
{
	uint32_t child = *first_child(filter, parent, character);
	while (child && node_at(filter, child)->character != character)
		child = node_at(filter, child)->sibling;
	return child;
}

static void add_literal(sieve *filter, const char *literal, uint32_t clause)
{
	uint32_t at = 0;
	for (; *literal; literal++) {
		uint32_t child = find_child(filter, at, *literal);
		if (!child) {
			uint32_t *first = first_child(filter, at, *literal);
			node added = { .sibling = *first, .character = *literal };
			*first = child = filter->nodes->len;
			g_array_append_val(filter->nodes, added);
		}
		at = child;
	}
	ending added = { clause, node_at(filter, at)->ending };
	node_at(filter, at)->ending = filter->endings->len;
	g_array_append_val(filter->endings, added);
}

uint32_t sieve_add(sieve *filter, const pattern *compiled)
{
	g_autoptr(GPtrArray) clauses = literals_required(pattern_expression(compiled));
	clause_range range = { filter->held_in->len, filter->held_in->len + clauses->len };
	for (guint i = 0; i < clauses->len; i++) {
		const GPtrArray *literals = clauses->pdata[i];
		for (guint j = 0; j < literals->len; j++)
			add_literal(filter, literals->pdata[j], range.first + i);
	}
	g_array_set_size(filter->held_in, range.end);
	g_array_set_size(filter->found_in, range.end);
	g_array_append_val(filter->patterns, range);
	return filter->patterns->len - 1;
}

static void note_endings(sieve *filter, uint32_t index)
{
	while (index) {
		ending found = g_array_index(filter->endings, ending, index);
		uint64_t *found_in = &g_array_index(filter->found_in, uint64_t, found.clause);
		if (*found_in != filter->scan)
			g_array_append_val(filter->findings, found.clause);
		*found_in = filter->scan;
		index = found.next;
	}
}

static const char *fold_and_pad(sieve *filter, const char *name)
{
	/* Without regard to case, k also matches the Kelvin sign, and s the long s. */
	g_autofree char *folded = g_str_is_ascii(name) ? NULL : g_utf8_casefold(name, -1);
	g_string_assign(filter->padded, " ");
	g_string_append(filter->padded, folded ? folded : name);
	g_string_append_c(filter->padded, ' ');
	for (char *at = filter->padded->str; *at; at++)
		if (*at >= 'A' && *at <= 'Z')
			*at += 'a' - 'A';
	return filter->padded->str;
}

sieve_findings sieve_scan(sieve *filter, const char *name)
{
	uint32_t first = filter->findings->len;
	filter->scan++;
	for (const char *start = fold_and_pad(filter, name); *start; start++) {
		uint32_t at = 0;
		for (const char *next = start; (at = find_child(filter, at, *next)); next++)
			note_endings(filter, node_at(filter, at)->ending);
	}
	return (sieve_findings){ first, filter->findings->len - first };
}

void sieve_begin(sieve *filter)
{
	filter->text++;
}

void sieve_include(sieve *filter, sieve_findings name)
{
	for (uint32_t i = name.first; i < name.first + name.count; i++) {
		uint32_t clause = g_array_index(filter->findings, uint32_t, i);
		g_array_index(filter->held_in, uint64_t, clause) = filter->text;
	}
}

bool sieve_passes(const sieve *filter, uint32_t number)
{
	clause_range range = g_array_index(filter->patterns, clause_range, number);
	for (uint32_t clause = range.first; clause < range.end; clause++)
		if (g_array_index(filter->held_in, uint64_t, clause) != filter->text)
			return false;
	return true;
}
