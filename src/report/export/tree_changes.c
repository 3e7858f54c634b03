#include "report/export/tree_changes.h"

static GArray *new_list(void)
{
	return g_array_new(FALSE, FALSE, sizeof(tree_change));
}

tree_changes *tree_changes_new(void)
{
	tree_changes *changes = g_new(tree_changes, 1);
	*changes = (tree_changes){ g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
				   new_list(), new_list() };
	return changes;
}

void tree_changes_free(tree_changes *changes)
{
	g_ptr_array_unref(changes->dumps);
	g_array_unref(changes->before);
	g_array_unref(changes->now);
	g_free(changes);
}

void tree_changes_add(tree_changes *changes, uint32_t node, uint64_t bytes, uint64_t blocks)
{
	tree_change held = { node, (int64_t)bytes, (int64_t)blocks };
	g_array_append_val(changes->now, held);
}

static int compare_nodes(const void *first, const void *second)
{
	const tree_change *a = first, *b = second;
	return (a->node > b->node) - (a->node < b->node);
}

/* A new list with each node's sum, less those that come to nothing. It sorts the old one. */
static GArray *merge(GArray *list)
{
	g_array_sort(list, compare_nodes);
	GArray *merged = new_list();
	for (size_t i = 0; i < list->len;) {
		tree_change sum = { .node = g_array_index(list, tree_change, i).node };
		for (; i < list->len && g_array_index(list, tree_change, i).node == sum.node; i++) {
			sum.bytes += g_array_index(list, tree_change, i).bytes;
			sum.blocks += g_array_index(list, tree_change, i).blocks;
		}
		if (sum.bytes || sum.blocks)
			g_array_append_val(merged, sum);
	}
	return merged;
}

void tree_changes_end_dump(tree_changes *changes)
{
	g_autoptr(GArray) difference = changes->before;
	for (size_t i = 0; i < difference->len; i++) {
		g_array_index(difference, tree_change, i).bytes *= -1;
		g_array_index(difference, tree_change, i).blocks *= -1;
	}
	changes->before = merge(changes->now);
	g_array_append_vals(difference, changes->before->data, changes->before->len);
	g_ptr_array_add(changes->dumps, merge(difference));
	g_array_set_size(changes->now, 0);
}

void tree_changes_move(tree_changes *changes, const uint32_t *moved)
{
	for (size_t i = 0; i < changes->dumps->len; i++) {
		g_autoptr(GArray) list = changes->dumps->pdata[i];
		for (size_t k = 0; k < list->len; k++)
			g_array_index(list, tree_change, k).node =
				moved[g_array_index(list, tree_change, k).node];
		changes->dumps->pdata[i] = merge(list);
	}
}
