/* The tree of a service's processes. */
#include "base/index_map.h"
#include "base/size.h"
#include "base/terminal.h"
#include "report/text/paragraph.h"
#include "report/text/processes.h"
#include "report/text/table.h"

enum {
	/* What the columns of sizes and ENDING leave of the screen. */
	TITLE_WIDTH = SCREEN_WIDTH - 47,
	DEEPEST_INDENT = 8,
};

/* One pid. Of a process that called exec, it shows the image of the moment, or else the last. */
typedef struct {
	const process *image;
	process_ending ending; /* Of its last image. */
	bool is_oom_killed;
	const moment_part *part; /* NULL if it has no dump in the moment. */
	uint64_t private_bytes, proportional_bytes, peak_private_bytes;
	uint32_t parent, first_child, next_sibling; /* Indexes of nodes, or INDEX_NONE. */
	bool is_shown;
} node;

static void add_image(node *owner, const process *image, const moment_part *part)
{
	for (size_t i = 0; i < image->dumps->len; i++)
		owner->peak_private_bytes =
			MAX(owner->peak_private_bytes,
			    dump_meta_footprint(&process_dump_at(image, i)->meta, VALUE_PRIVATE));
	bool is_last = !owner->image || owner->ending == ENDING_EXEC;
	if (is_last) {
		owner->ending = image->status.ending;
		owner->is_oom_killed = image->status.oom == OOM_CERTAIN;
	}
	if (part || (is_last && !owner->part))
		owner->image = image;
	if (!part)
		return;
	owner->part = part;
	owner->private_bytes += dump_meta_footprint(&part->file->meta, VALUE_PRIVATE);
	owner->proportional_bytes +=
		dump_meta_footprint(&part->file->meta, VALUE_PROPORTIONAL) - part->overlap_bytes;
}

static GArray *make_nodes(const choice *made, const timeline *line, const moment *when)
{
	g_autoptr(GHashTable) parts = g_hash_table_new(NULL, NULL);
	for (size_t i = 0; i < when->parts->len; i++)
		g_hash_table_insert(parts, line->members->pdata[moment_part_at(when, i)->member],
				    (void *)moment_part_at(when, i));

	GArray *nodes = g_array_new(FALSE, FALSE, sizeof(node));
	g_auto(index_map) by_pid = { 0 };
	for (size_t i = 0; i < made->folder.processes->len; i++) {
		const process *image = made->folder.processes->pdata[i];
		if (index_map_get(&by_pid, image->pid) == INDEX_NONE) {
			node added = { .parent = INDEX_NONE,
				       .first_child = INDEX_NONE,
				       .next_sibling = INDEX_NONE };
			index_map_set(&by_pid, image->pid, nodes->len);
			g_array_append_val(nodes, added);
		}
		add_image(&g_array_index(nodes, node, index_map_get(&by_pid, image->pid)), image,
			  g_hash_table_lookup(parts, image));
	}

	node *all = (node *)nodes->data;
	for (uint32_t i = nodes->len; i-- > 0;) {
		uint32_t parent = index_map_get(&by_pid, process_parent_pid(all[i].image)),
			 above = parent;
		/* Pids that were used twice could make a process its own ancestor. */
		while (above != INDEX_NONE && above != i)
			above = all[above].parent;
		if (parent == INDEX_NONE || above == i)
			continue;
		all[i].parent = parent;
		all[i].next_sibling = all[parent].first_child;
		all[parent].first_child = i;
	}
	return nodes;
}

static bool has_died(const node *at)
{
	return at->ending == ENDING_KILLED || at->ending == ENDING_UNSEEN ||
	       at->ending == ENDING_STOPPED;
}

static int compare_weights(const void *a, const void *b)
{
	const node *left = *(node *const *)a, *right = *(node *const *)b;
	if (has_died(left) != has_died(right))
		return has_died(left) ? -1 : 1;
	uint64_t left_bytes = left->part ? left->proportional_bytes : left->peak_private_bytes;
	uint64_t right_bytes = right->part ? right->proportional_bytes : right->peak_private_bytes;
	return (left_bytes < right_bytes) - (left_bytes > right_bytes);
}

static void choose_shown(GArray *nodes, size_t top)
{
	node *all = (node *)nodes->data;
	g_autoptr(GPtrArray) sorted = g_ptr_array_new();
	for (size_t i = 0; i < nodes->len; i++)
		g_ptr_array_add(sorted, &all[i]);
	g_ptr_array_sort(sorted, compare_weights);
	for (size_t i = 0; i < sorted->len && (top == 0 || i < top); i++)
		for (uint32_t at = (node *)sorted->pdata[i] - all;
		     at != INDEX_NONE && !all[at].is_shown; at = all[at].parent)
			all[at].is_shown = true;
}

static void add_sizes(text_table *table, const node *at)
{
	table_add(table, at->part ? size_format((int64_t)at->proportional_bytes).text : "-");
	table_add(table, at->part ? size_format((int64_t)at->private_bytes).text : "-");
	table_add(table,
		  at->peak_private_bytes ? size_format((int64_t)at->peak_private_bytes).text : "");
}

static void add_line(text_table *table, const node *at, int depth)
{
	const char *ending = at->is_oom_killed ? "OOM" : ending_name(at->ending),
		   *title = process_title(at->image);
	add_sizes(table, at);
	table_add(table, ending ? ending : "");
	g_autofree char *text =
		g_strdup_printf("%*s%" G_GUINT64_FORMAT " %s", 2 * MIN(depth, DEEPEST_INDENT), "",
				at->image->pid, title && *title ? title : at->image->name);
	g_autofree char *fitted = terminal_cut(g_strchomp(text), TITLE_WIDTH);
	table_add(table, fitted);
}

/* Walks without recursion, since a chain of forks can be long. */
static void add_family(text_table *table, const node *all, uint32_t root)
{
	int depth = 0;
	for (uint32_t at = root;;) {
		if (all[at].is_shown)
			add_line(table, &all[at], depth);
		if (all[at].first_child != INDEX_NONE) {
			at = all[at].first_child;
			depth++;
			continue;
		}
		for (; at != root && all[at].next_sibling == INDEX_NONE; depth--)
			at = all[at].parent;
		if (at == root)
			return;
		at = all[at].next_sibling;
	}
}

void processes_print_tree(FILE *out, const choice *made, const service *all, size_t moment_index,
			  size_t top)
{
	g_autoptr(GArray) nodes =
		make_nodes(made, all->line, timeline_moment(all->line, moment_index));
	choose_shown(nodes, top);
	g_autoptr(text_table) table = table_new("rrrll");
	table_add_several(table, "PROPORTIONAL\tPRIVATE\tPEAK PRIVATE\tENDING\tPROCESS");
	node others = { 0 };
	unsigned other_count = 0;
	for (uint32_t i = 0; i < nodes->len; i++) {
		const node *at = &g_array_index(nodes, node, i);
		if (at->parent == INDEX_NONE)
			add_family(table, (const node *)nodes->data, i);
		if (at->is_shown)
			continue;
		other_count++;
		others.part = at->part ? at->part : others.part;
		timeline_add(&others.private_bytes, at->private_bytes);
		timeline_add(&others.proportional_bytes, at->proportional_bytes);
	}
	if (other_count > 0) {
		add_sizes(table, &others);
		table_add(table, "");
		table_add_printf(table, "[%u more; see --top]", other_count);
	}
	table_print(out, table);
}
