/* What a block holds, as far as its language can tell. */
#include "heap/graph/state.h"

block_use graph_measure(const heap_graph *graph, block_id id)
{
	uint64_t start = graph->blocks[id].address;
	uint64_t end = start + graph_record(graph, id).size_bytes;
	block_use use = { { start, end }, .character_bytes = 1 };
	const GArray *languages = graph->state->languages;
	for (size_t i = 0; i < languages->len; i++) {
		const open_language *language = &g_array_index(languages, open_language, i);
		if (language->operations->measure &&
		    language->operations->measure(language->state, id, &use))
			break;
	}
	if (use.content.start < start || use.content.start > use.content.end ||
	    use.content.end > end)
		use.content = (address_range){ 0 };
	return use;
}

char *graph_sample(const heap_graph *graph, block_id block, size_t limit_characters)
{
	block_use use = graph_measure(graph, block);
	GString *text = g_string_new(NULL);
	size_t width = CLAMP(use.character_bytes, 1, sizeof(gunichar));
	/* Python keeps one byte for each character where the others keep UTF-8. */
	bool is_utf8 = width == 1 && graph_type_traits(graph, graph->blocks[block].type).language !=
					     LANGUAGE_PYTHON;
	uint64_t at = use.content.start;
	for (size_t i = 0; i < limit_characters && at < use.content.end; i++, at += width) {
		gunichar character = 0;
		image_read(graph->image, at, &character, width);
		if (character < ' ')
			g_string_append_printf(text, "\\x%02x", character);
		else if (is_utf8)
			g_string_append_c(text, (char)character);
		else
			g_string_append_unichar(text, character);
	}
	if (at < use.content.end)
		g_string_append(text, "...");
	g_autofree char *bytes = g_string_free(text, FALSE);
	return g_utf8_make_valid(bytes, -1);
}
