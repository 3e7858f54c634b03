#include "policy/stack_set.h"

#include "policy/sieve.h"

#include <string.h>

/* A symbol's part in the joined text. */
typedef struct {
	const char *text; /* NULL until a stack needs it. */
	size_t length;
	sieve_findings findings;
} part;

struct stack_set {
	pattern_matcher *matcher;
	stack_join join;
	const symbol *frames;
	part *parts;         /* One for each of frames. */
	GPtrArray *mended;   /* The texts of the parts whose names are not UTF-8. */
	GPtrArray *patterns; /* In the sieve's order; NULL for one that matches anything. */
	sieve *filter;

	const uint32_t *stack;
	uint32_t depth;
	size_t length; /* Of the parts, each with a space. */
	bool is_joined;
	GString *joined;
};

stack_set *stack_set_new(pattern_matcher *matcher, stack_join join, const symbol *frames,
			 size_t frame_count)
{
	stack_set *patterns = g_new(stack_set, 1);
	*patterns = (stack_set){
		.matcher = matcher,
		.join = join,
		.frames = frames,
		.parts = g_new0(part, frame_count),
		.mended = g_ptr_array_new_with_free_func(g_free),
		.patterns = g_ptr_array_new(),
		.filter = sieve_new(),
		.joined = g_string_new(NULL),
	};
	return patterns;
}

void stack_set_free(stack_set *patterns)
{
	if (!patterns)
		return;
	g_free(patterns->parts);
	g_ptr_array_unref(patterns->mended);
	g_ptr_array_unref(patterns->patterns);
	sieve_free(patterns->filter);
	g_string_free(patterns->joined, TRUE);
	g_free(patterns);
}

uint32_t stack_set_add(stack_set *patterns, const pattern *compiled)
{
	bool matches_anything = g_str_equal(pattern_text(compiled), ".*");
	g_ptr_array_add(patterns->patterns, matches_anything ? NULL : (gpointer)compiled);
	return sieve_add(patterns->filter, compiled);
}

static part make_part(stack_set *patterns, const symbol *address)
{
	const char *text = patterns->join == JOIN_FUNCTIONS
				   ? address->name
				   : address->frames[address->frame_count - 1].source;
	if (!text)
		text = "??";
	if (!g_utf8_validate(text, -1, NULL)) {
		char *mended = g_utf8_make_valid(text, -1);
		g_ptr_array_add(patterns->mended, mended);
		text = mended;
	}
	return (part){ text, strlen(text), sieve_scan(patterns->filter, text) };
}

void stack_set_select(stack_set *patterns, const uint32_t *stack, uint32_t depth)
{
	patterns->stack = stack;
	patterns->depth = depth;
	patterns->length = 0;
	patterns->is_joined = false;
	sieve_begin(patterns->filter);
	for (uint32_t i = 0; i < depth; i++) {
		part *frame = &patterns->parts[stack[i]];
		if (!frame->text)
			*frame = make_part(patterns, &patterns->frames[stack[i]]);
		if (frame->findings.count)
			sieve_include(patterns->filter, frame->findings);
		patterns->length += frame->length + 1;
	}
}

const char *stack_set_text(stack_set *patterns)
{
	if (patterns->is_joined)
		return patterns->joined->str;

	char *at = g_string_set_size(patterns->joined, patterns->length)->str;
	for (uint32_t i = 0; i < patterns->depth; i++) {
		const part *frame = &patterns->parts[patterns->stack[i]];
		at = mempcpy(at, frame->text, frame->length);
		*at++ = ' ';
	}
	patterns->is_joined = true;
	return g_string_truncate(patterns->joined, patterns->length - (patterns->depth > 0))->str;
}

match_result stack_set_match(stack_set *patterns, uint32_t number)
{
	if (!sieve_passes(patterns->filter, number))
		return MATCH_NO;
	const pattern *compiled = patterns->patterns->pdata[number];
	if (!compiled)
		return MATCH_YES;
	const char *text = stack_set_text(patterns);
	return pattern_test(compiled, patterns->matcher, text, patterns->joined->len);
}
