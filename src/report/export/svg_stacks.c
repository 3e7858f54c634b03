#include "report/export/svg_stacks.h"

#include "report/export/data.h"

#include <zlib.h>

static void append_number(GString *line, uint64_t number)
{
	char text[24];
	g_string_append_len(
		line, text,
		snprintf(text, sizeof(text), "%s%" G_GUINT64_FORMAT, line->len ? "," : "", number));
}

static char *pack(const char *text)
{
	uLong length = strlen(text), packed_length = compressBound(length);
	g_autofree Bytef *packed = g_malloc(packed_length);
	if (compress(packed, &packed_length, (const Bytef *)text, length) != Z_OK)
		g_error("zlib: out of memory");
	return g_base64_encode(packed, packed_length);
}

static void append_names(GString *lines, const tree_frame *frame)
{
	const char *const names[] = { frame->name, frame->source, frame->module };
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		g_autofree char *name = names[i] ? export_text(names[i]) : NULL;
		g_string_append_printf(lines, "\n%s", name ?: "");
	}
}

char *svg_pack_stacks(const stack_tree *tree, uint32_t *positions)
{
	g_autoptr(GString) climbs = g_string_new(NULL);
	g_autoptr(GString) indexes = g_string_new(NULL);
	g_autoptr(GString) values = g_string_new(NULL);
	g_autoptr(GString) names = g_string_new(NULL);
	g_autofree uint32_t *name_numbers = g_new0(uint32_t, tree->frames->len); /* From 1. */
	uint32_t name_count = 0, position = 0, depth = 0, last_depth = 0;
	positions[TREE_ROOT] = 0;
	for (uint32_t node = TREE_ROOT; (node = stack_tree_next(tree, node, &depth)) != INDEX_NONE;
	     last_depth = depth) {
		positions[node] = ++position;
		uint32_t *name_number = &name_numbers[stack_tree_node(tree, node)->frame];
		if (!*name_number) {
			*name_number = ++name_count;
			append_names(names, stack_tree_frame(tree, node));
		}
		append_number(climbs, last_depth + 1 - depth);
		append_number(indexes, *name_number - 1);
		append_number(values, *stack_tree_own(tree, node));
	}
	g_autofree char *text =
		g_strconcat(climbs->str, "\n", indexes->str, "\n", values->str, names->str, NULL);
	return pack(text);
}
