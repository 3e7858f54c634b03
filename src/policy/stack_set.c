#include "policy/stack_set.h"

#include <string.h>

/* Joining copies whole blocks, which costs far less than a call to memcpy for each short name. */
#define BLOCK_BYTES 32

/* A symbol's part in the joined text: its name and a space. */
typedef struct {
	size_t offset; /* In stack_set.texts. */
	size_t length;
} part;

struct stack_set {
	stack_join join;
	const symbol *frames;
	size_t frame_count;
	prefilter *filter;
	part *parts;          /* NULL until the first stack. One for each of frames, */
	uint64_t *part_marks; /* as is each stretch of prefilter_word_count() here. */
	GString *texts;       /* With a spare block at the end. */

	const uint32_t *stack;
	uint32_t depth;
	uint64_t marks[PREFILTER_WORD_LIMIT];
	bool is_joined;
	GString *joined;
};

stack_set *stack_set_new(stack_join join, const symbol *frames, size_t frame_count)
{
	static const char spare[BLOCK_BYTES];
	stack_set *patterns = g_new(stack_set, 1);
	*patterns = (stack_set){
		.join = join,
		.frames = frames,
		.frame_count = frame_count,
		.filter = prefilter_new(),
		.texts = g_string_new_len(spare, BLOCK_BYTES),
		.joined = g_string_new(NULL),
	};
	return patterns;
}

void stack_set_free(stack_set *patterns)
{
	if (!patterns)
		return;
	prefilter_free(patterns->filter);
	g_free(patterns->parts);
	g_free(patterns->part_marks);
	g_string_free(patterns->texts, TRUE);
	g_string_free(patterns->joined, TRUE);
	g_free(patterns);
}

prefilter_need stack_set_add(stack_set *patterns, const pattern *compiled)
{
	return prefilter_add(patterns->filter, compiled);
}

const uint64_t *stack_set_marks(const stack_set *patterns)
{
	return patterns->marks;
}

static part make_part(stack_set *patterns, const symbol *address, uint64_t *marks)
{
	const char *name = patterns->join == JOIN_FUNCTIONS
				   ? address->name
				   : address->frames[address->frame_count - 1].source;
	g_autofree char *text = g_utf8_make_valid(name ? name : "??", -1);
	prefilter_scan(patterns->filter, text, marks);

	part made = { patterns->texts->len - BLOCK_BYTES, strlen(text) + 1 };
	g_string_insert_c(patterns->texts, (gssize)made.offset, ' ');
	g_string_insert(patterns->texts, (gssize)made.offset, text);
	return made;
}

static void make_parts(stack_set *patterns, size_t words)
{
	patterns->parts = g_new(part, patterns->frame_count);
	patterns->part_marks = g_new0(uint64_t, patterns->frame_count * words);
	for (size_t i = 0; i < patterns->frame_count; i++)
		patterns->parts[i] =
			make_part(patterns, &patterns->frames[i], &patterns->part_marks[i * words]);
}

void stack_set_select(stack_set *patterns, const uint32_t *stack, uint32_t depth)
{
	size_t words = prefilter_word_count(patterns->filter);
	if (!patterns->parts)
		make_parts(patterns, words);
	for (size_t word = 0; word < words; word++) {
		uint64_t marks = 0;
		for (uint32_t i = 0; i < depth; i++)
			marks |= patterns->part_marks[stack[i] * words + word];
		patterns->marks[word] = marks;
	}
	patterns->stack = stack;
	patterns->depth = depth;
	patterns->is_joined = false;
}

const GString *stack_set_text(stack_set *patterns)
{
	if (patterns->is_joined)
		return patterns->joined;

	size_t length = 0;
	for (uint32_t i = 0; i < patterns->depth; i++)
		length += patterns->parts[patterns->stack[i]].length;
	char *at = g_string_set_size(patterns->joined, length + BLOCK_BYTES)->str;
	const char *texts = patterns->texts->str;
	for (uint32_t i = 0; i < patterns->depth; i++) {
		part frame = patterns->parts[patterns->stack[i]];
		for (size_t done = 0; done < frame.length; done += BLOCK_BYTES)
			memcpy(at + done, texts + frame.offset + done, BLOCK_BYTES);
		at += frame.length;
	}
	patterns->is_joined = true;
	return g_string_truncate(patterns->joined, length - (patterns->depth > 0));
}
