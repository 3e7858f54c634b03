#include "policy/prefilter.h"

#include "policy/literals.h"

/* The literals form a trie. Index 0 means none, for nodes and for endings. */
typedef struct {
	uint32_t child, sibling;
	uint32_t ending; /* The first of the marks for a literal that ends here. */
	char character;
} node;

typedef struct {
	uint32_t mark, next;
} ending;

struct prefilter {
	uint32_t roots[256];
	GArray *nodes, *endings;
	uint32_t mark_count; /* One for each clause, before any are shared. */
	GString *padded;
};

prefilter *prefilter_new(void)
{
	prefilter *filter = g_new0(prefilter, 1);
	filter->nodes = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(node)), 1);
	filter->endings = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(ending)), 1);
	filter->padded = g_string_new(NULL);
	return filter;
}

void prefilter_free(prefilter *filter)
{
	if (!filter)
		return;
	g_array_unref(filter->nodes);
	g_array_unref(filter->endings);
	g_string_free(filter->padded, TRUE);
	g_free(filter);
}

static node *node_at(const prefilter *filter, uint32_t index)
{
	return &g_array_index(filter->nodes, node, index);
}

static uint32_t *first_child(prefilter *filter, uint32_t parent, char character)
{
	return parent ? &node_at(filter, parent)->child : &filter->roots[(unsigned char)character];
}

static uint32_t find_child(prefilter *filter, uint32_t parent, char character)
{
	uint32_t child = *first_child(filter, parent, character);
	while (child && node_at(filter, child)->character != character)
		child = node_at(filter, child)->sibling;
	return child;
}

static void add_literal(prefilter *filter, const char *literal, uint32_t mark)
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
	ending added = { mark, node_at(filter, at)->ending };
	node_at(filter, at)->ending = filter->endings->len;
	g_array_append_val(filter->endings, added);
}

prefilter_need prefilter_add(prefilter *filter, const pattern *compiled)
{
	g_autoptr(GPtrArray) clauses = literals_required(pattern_expression(compiled));
	if (filter->mark_count % 64 + clauses->len > 64)
		filter->mark_count += 64 - filter->mark_count % 64;

	prefilter_need need = { 0 };
	for (guint i = 0; i < clauses->len; i++) {
		uint32_t mark = filter->mark_count++ % (PREFILTER_WORD_LIMIT * 64);
		need.word = mark / 64;
		need.bits |= UINT64_C(1) << mark % 64;
		const GPtrArray *literals = clauses->pdata[i];
		for (guint j = 0; j < literals->len; j++)
			add_literal(filter, literals->pdata[j], mark);
	}
	return need;
}

uint32_t prefilter_word_count(const prefilter *filter)
{
	return MIN(filter->mark_count / 64 + 1, PREFILTER_WORD_LIMIT);
}

static void mark_endings(const prefilter *filter, uint32_t index, uint64_t *marks)
{
	while (index) {
		ending found = g_array_index(filter->endings, ending, index);
		marks[found.mark / 64] |= UINT64_C(1) << found.mark % 64;
		index = found.next;
	}
}

static const char *fold_and_pad(prefilter *filter, const char *name)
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

void prefilter_scan(prefilter *filter, const char *name, uint64_t *marks)
{
	for (const char *start = fold_and_pad(filter, name); *start; start++) {
		uint32_t at = 0;
		for (const char *next = start; (at = find_child(filter, at, *next)); next++)
			mark_endings(filter, node_at(filter, at)->ending, marks);
	}
}
