/*
 * A flame graph with its root at the top. Each frame is an inner <svg>, which clips its label, and
 * is placed in percent, so that the graph fits any window without its script.
 */
#include "base/size.h"
#include "base/terminal.h"
#include "report/export/data.h"
#include "report/export/svg_stacks.h"

enum {
	HEAD_PIXELS = 80,
	ROW_PIXELS = 19,
	FOOT_PIXELS = 16,
	NAME_COLUMNS = 1000,
	/* A frame narrower than this part of the graph is not drawn; its parent keeps its width. */
	FINEST_PARTS = 6400,
	/*
	 * The parts get wider, down to this many, while there are more frames than browsers like.
	 */
	COARSEST_PARTS = 400,
	BOX_BUDGET = 6000,
	LABELLED_PARTS = 50,
};

static const unsigned char style[] = {
#include "report/export/svg.css.inc"
	0
};

static const unsigned char script[] = {
#include "report/export/svg.js.inc"
	0
};

typedef struct {
	uint32_t node, depth;
	uint64_t start;
} box;

typedef struct {
	FILE *out;
	const stack_tree *tree;
	value_id value;
	uint64_t total;
	GHashTable *hues;          /* By module. */
	const uint32_t *positions; /* By node; see svg_pack_stacks. */
} drawing;

static char *markup(const char *name)
{
	g_autofree char *safe = export_text(name), *fitted = terminal_fit(safe, NAME_COLUMNS);
	return g_markup_escape_text(fitted, -1);
}

static char *amount_text(value_id value, uint64_t amount)
{
	if (value == VALUE_BLOCKS)
		return g_strdup_printf("%" G_GUINT64_FORMAT " block%s", amount,
				       amount == 1 ? "" : "s");
	if (value_is_count(value))
		return g_strdup_printf("%" G_GUINT64_FORMAT " allocation%s", amount,
				       amount == 1 ? "" : "s");
	if (!value_is_time(value))
		return g_strdup(size_format((int64_t)amount).text);
	double nanoseconds = (double)amount;
	return nanoseconds >= 1e9   ? g_strdup_printf("%.2f s", nanoseconds / 1e9)
	       : nanoseconds >= 1e6 ? g_strdup_printf("%.1f ms", nanoseconds / 1e6)
				    : g_strdup_printf("%.1f µs", nanoseconds / 1e3);
}

static int compare_widest_first(const void *a, const void *b, void *tree)
{
	uint64_t left = *stack_tree_total(tree, ((const box *)a)->node);
	uint64_t right = *stack_tree_total(tree, ((const box *)b)->node);
	return (left < right) - (left > right);
}

/* Row by row, with the widest of each frame's children on the left. */
static GArray *lay_out_parts(stack_tree *tree, unsigned parts)
{
	uint64_t least = MAX(1, *stack_tree_total(tree, TREE_ROOT) / parts);
	GArray *boxes = g_array_new(FALSE, TRUE, sizeof(box));
	g_array_set_size(boxes, 1);
	for (size_t i = 0; i < boxes->len; i++) {
		box parent = g_array_index(boxes, box, i);
		g_autoptr(GArray) children = g_array_new(FALSE, FALSE, sizeof(box));
		for (uint32_t node = stack_tree_node(tree, parent.node)->first_child;
		     node != INDEX_NONE; node = stack_tree_node(tree, node)->next_sibling)
			if (*stack_tree_total(tree, node) >= least)
				g_array_append_vals(children, &(box){ node, parent.depth + 1, 0 },
						    1);
		g_array_sort_with_data(children, compare_widest_first, tree);
		for (size_t k = 0; k < children->len; k++) {
			box child = g_array_index(children, box, k);
			child.start = parent.start;
			parent.start += *stack_tree_total(tree, child.node);
			g_array_append_val(boxes, child);
		}
	}
	return boxes;
}

static GArray *lay_out(stack_tree *tree)
{
	for (unsigned parts = FINEST_PARTS;; parts /= 2) {
		GArray *boxes = lay_out_parts(tree, parts);
		if (boxes->len <= BOX_BUDGET || parts <= COARSEST_PARTS)
			return boxes;
		g_array_unref(boxes);
	}
}

/* A module has a hue, and a name a shade of it. Memory with no stack is grey. */
static void print_fill(drawing *graph, const tree_frame *frame)
{
	static const unsigned hues[] = { 28, 205, 140, 350, 50, 265, 175, 90, 310 };
	unsigned shade = g_str_hash(frame->name) * 2654435761U >> 16;
	bool is_span = value_is_time(graph->value);
	const char *family = is_span ? frame->name : frame->module;
	unsigned hue = 215, saturation = 14;
	if (is_span || frame->is_code) {
		if (!g_hash_table_contains(graph->hues, family)) {
			size_t next = g_hash_table_size(graph->hues) % G_N_ELEMENTS(hues);
			g_hash_table_insert(graph->hues, (char *)family,
					    GUINT_TO_POINTER(hues[next]));
		}
		hue = GPOINTER_TO_UINT(g_hash_table_lookup(graph->hues, family)) + shade / 16 % 10;
		saturation = 66;
	}
	fprintf(graph->out, "hsl(%u,%u%%,%u%%)", hue, saturation, 74 + shade % 9);
}

static void print_box(drawing *graph, const box *place)
{
	static const tree_frame root = { .name = "all" };
	const tree_frame *frame =
		place->node == TREE_ROOT ? &root : stack_tree_frame(graph->tree, place->node);
	uint64_t amount = *stack_tree_total(graph->tree, place->node);
	double whole = (double)MAX(graph->total, 1);
	double percent = place->node == TREE_ROOT ? 100 : 100 * (double)amount / whole;
	g_autofree char *name = markup(frame->name), *size = amount_text(graph->value, amount);

	fprintf(graph->out,
		"<svg x=\"%.4f%%\" y=\"%u\" width=\"%.4f%%\" height=\"%d\"%s data-node=\"%u\" "
		"data-start=\"%" G_GUINT64_FORMAT "\" data-value=\"%" G_GUINT64_FORMAT
		"\"><title>%s\n%s (%.2f%%)",
		100 * (double)place->start / whole, place->depth * ROW_PIXELS, percent,
		ROW_PIXELS - 1, percent * LABELLED_PARTS < 100 ? " class=\"narrow\"" : "",
		graph->positions[place->node], place->start, amount, name, size, percent);
	const char *const details[] = { frame->module, frame->source };
	for (size_t i = 0; i < G_N_ELEMENTS(details); i++) {
		g_autofree char *detail = details[i] ? markup(details[i]) : NULL;
		if (detail)
			fprintf(graph->out, "\n%s", detail);
	}
	fputs("</title><rect width=\"100%\" height=\"100%\" fill=\"", graph->out);
	print_fill(graph, frame);
	fprintf(graph->out,
		"\"/><text x=\"4\" y=\"13\">%s<tspan dx=\"8\">%s</tspan></text></svg>\n", name,
		size);
}

static void print_head(const drawing *graph, const export_request *request, unsigned row_count)
{
	const value_facts *value = value_describe(graph->value);
	const run *files = profile_run(request->profile);
	const dump_meta *meta = export_meta(request);
	g_autofree char *label = markup(files->choice.process->label);
	g_autofree char *component = request->component ? markup(request->component) : g_strdup("");
	g_autofree char *size = amount_text(graph->value, graph->total);
	g_autofree char *title =
		g_strdup_printf("%s: %s %s%s%s", label, size, value->caption ?: value->name,
				*component ? " in " : "", component);
	fprintf(graph->out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"1200\" height=\"%u\" aria-label=\"%s\">\n"
		"<style><![CDATA[\n%s]]></style>\n"
		"<rect id=\"paper\" width=\"100%%\" height=\"100%%\"/>\n"
		"<text id=\"heading\" x=\"1%%\" y=\"28\">%s</text>\n"
		"<text class=\"note\" x=\"1%%\" y=\"50\">Dump %" G_GUINT64_FORMAT
		", at %.2f s.%s Callers are above callees%s.</text>\n"
		"<text id=\"hint\" class=\"note\" x=\"1%%\" y=\"68\"/>\n"
		"<text id=\"matched\" class=\"note\" x=\"99%%\" y=\"68\" text-anchor=\"end\" "
		"role=\"status\"/>\n",
		HEAD_PIXELS + row_count * ROW_PIXELS + FOOT_PIXELS, title, style, title,
		run_dump_at(files, files->chosen)->number, run_age_seconds(files, meta),
		meta->coverage == COVERAGE_SAMPLED ? " The heap is estimated from samples." : "",
		value_is_time(graph->value) ? "" : "; each module has a colour");
}

bool export_svg(FILE *out, export_request *request, GError **error)
{
	g_autoptr(stack_tree) tree = export_flame_tree(request, TREE_BY_FILE, error);
	if (!tree)
		return false;
	g_autoptr(GArray) boxes = lay_out(tree);
	g_autoptr(GHashTable) hues = g_hash_table_new(NULL, NULL);
	g_autofree uint32_t *positions = g_new(uint32_t, tree->nodes->len);
	g_autofree char *stacks = svg_pack_stacks(tree, positions);
	uint64_t total = *stack_tree_total(tree, TREE_ROOT);
	drawing graph = { out, tree, request->value, total, hues, positions };

	print_head(&graph, request, g_array_index(boxes, box, boxes->len - 1).depth + 1);
	fprintf(out, "<svg id=\"frames\" x=\"1%%\" y=\"%d\" width=\"98%%\">\n", HEAD_PIXELS);
	for (size_t i = 0; i < boxes->len; i++)
		print_box(&graph, &g_array_index(boxes, box, i));
	fprintf(out,
		"</svg>\n<foreignObject x=\"79%%\" y=\"10\" width=\"20%%\" height=\"30\">"
		"<input xmlns=\"http://www.w3.org/1999/xhtml\" id=\"search\" type=\"search\" "
		"placeholder=\"Search  /\" aria-label=\"Search\" hidden=\"\"/></foreignObject>\n"
		"<metadata id=\"stacks\">%s</metadata>\n"
		"<script><![CDATA[\n%s]]></script>\n</svg>\n",
		stacks, script);
	return true;
}
