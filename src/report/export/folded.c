/* Folded stacks, as flamegraph.pl reads them: "outermost;...;innermost VALUE". */
#include "report/export/data.h"

static char *frame_text(const char *name)
{
	g_autofree char *safe = export_text(name);
	GString *text = g_string_new(safe);
	g_string_replace(text, ";", "\\x3b", 0);

	/* A number after a space would be read as the first of two values. */
	char *space = strrchr(text->str, ' ');
	if (space && g_ascii_isdigit(space[1]) && !space[1 + strspn(space + 1, "0123456789.")])
		*space = '_';
	return g_string_free(text, FALSE);
}

bool export_folded(FILE *out, export_request *request, GError **error)
{
	g_autoptr(stack_tree) tree = export_flame_tree(request, TREE_BY_FUNCTION, error);
	if (!tree)
		return false;
	g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
	for (uint32_t frame = 0; frame < tree->frames->len; frame++)
		g_ptr_array_add(texts, frame_text(stack_tree_frame_at(tree, frame)->name));

	g_autoptr(GString) line = g_string_new(NULL);
	g_autofree size_t *lengths = g_new0(size_t, tree->nodes->len);
	uint32_t depth = 0;
	for (uint32_t node = TREE_ROOT;
	     (node = stack_tree_next(tree, node, &depth)) != INDEX_NONE;) {
		g_string_truncate(line, lengths[depth - 1]);
		if (depth > 1)
			g_string_append_c(line, ';');
		g_string_append(line, texts->pdata[stack_tree_node(tree, node)->frame]);
		lengths[depth] = line->len;
		if (*stack_tree_own(tree, node) > 0)
			fprintf(out, "%s %" G_GUINT64_FORMAT "\n", line->str,
				*stack_tree_own(tree, node));
	}
	return true;
}
