#include "written_stack.h"
#include "base/intern.h"

#include <string.h>

/* Cuts text at the separator, and returns what followed; or NULL. */
static const char *cut(char *text, char separator)
{
	char *at = strchr(text, separator);
	if (!at)
		return NULL;
	*at = '\0';
	return intern(at + 1);
}

static void read_address(char *text, symbol *address, source_frame *inlined)
{
	address->module = cut(text, '@');
	address->frames = inlined;
	for (char *frame; (frame = strsep(&text, "~")); address->frame_count++) {
		inlined[address->frame_count].source = cut(frame, '#');
		inlined[address->frame_count].function = address->name = intern(frame);
		address->named = !strstr(frame, "+0x");
		address->made_up = frame[0] == '[';
		const char *source = inlined[address->frame_count].source;
		address->is_script = source && g_str_has_suffix(source, ".py");
	}
}

written_stack *written_stack_new(const char *text)
{
	written_stack *stack = g_new0(written_stack, 1);
	g_auto(GStrv) addresses = g_strsplit(text, ";", WRITTEN_STACK_LIMIT);
	for (uint32_t i = 0; addresses[i]; i++) {
		read_address(addresses[i], &stack->symbols[i], stack->inlined[i]);
		stack->frames[stack->depth++] = i;
	}
	return stack;
}
